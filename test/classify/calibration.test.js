import t from 'tap';
import { calibrate, softmax } from '../../dist/learn/calibration.js';
import { near } from '../support/checks.js';
import { draw } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { Random, rowsOf, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { scoredRows } from '../support/scores.js';

function probabilitiesOf({ scores, labels, hasBackground }) {
  const { scales, offsets } = calibrate(scores, labels, { hasBackground, balance: false });
  const logits = (row) => row.map((score, c) => scales[c] * score + offsets[c]);
  return rowsOf(scores).map((row) => softmax(logits(row), hasBackground));
}

t.test("balanced, it finds the scale of Bayes's rule, however small the scores", async (t) => {
  for (const shrink of [0.2, 1, 10]) {
    for (const hasBackground of [false, true]) {
      const { scores, labels } = scoredRows({ rows: 16_000, classes: 6, hasBackground });
      const data = scores.data.map((score) => score / shrink);
      const { scales, offsets } = calibrate({ ...scores, data }, labels, {
        hasBackground,
        balance: true,
      });
      // Under unit noise and a gap of 2, the log-likelihood ratio is twice the score.
      near(
        t,
        scales.map((scale) => scale / shrink),
        times(6, () => 2),
        0.2,
        `scores over ${shrink}`,
      );
      near(
        t,
        offsets,
        times(6, () => 0),
        0.2,
        'no class is favoured',
      );
    }
  }
});

t.test('it reaches the likelihood optimum', needsPython, async (t) => {
  const set = scoredRows({ rows: 4000, classes: 3, hasBackground: true, gap: 1.2 });
  const { labels, scores } = set;
  near(t, probabilitiesOf(set), oracle('metrics', 'best_probabilities', { labels, scores }), 0.01);
});

t.test('scores that point the wrong way are not turned round', async (t) => {
  for (const classes of [1, 3]) {
    const { scores, labels } = scoredRows({ rows: 2000, classes, hasBackground: true, gap: -2 });
    const { scales, loss } = calibrate(scores, labels, { hasBackground: true, balance: true });
    t.ok(
      scales.every((scale) => scale > 0 && scale < 0.1),
      `${scales}`,
    );
    near(t, loss, Math.log(classes + 1), 0.1, 'the loss is near that of guessing');
  }
});

t.test('a few separable rows claim no certainty', async (t) => {
  const most = Math.max(...probabilitiesOf(scoredRows({ rows: 12, classes: 2, gap: 30 })).flat());
  t.ok(most > 0.75 && most < 0.97, `${most}`);
});

t.test("predict's probabilities come true as often as they say", async (t) => {
  const random = new Random(1);
  // Each class's stripes lean its own way, give or take enough for the classes to overlap.
  const examples = times(900, (index) => {
    const angle = 0.4 * (index % 3) + 0.2 * random.normal();
    const [across, down] = [Math.cos(angle), Math.sin(angle)];
    const shade = (x, y) => 0.4 + 0.2 * Math.sin(across * x + down * y) + 0.2 * random.next();
    return { image: draw(32, 32, shade), label: `${index % 3}` };
  });
  const model = await smallModel(
    { task: 'classify', words: [16], layers: 2 },
    examples.slice(0, 300),
  );
  const outcomes = [];
  for await (const { input, prediction } of model.predictAll(examples.slice(300))) {
    for (const [label, probability] of Object.entries(prediction.probabilities)) {
      outcomes.push({ probability, isTrue: Number(label === input.label) });
    }
  }
  for (const quarter of [0, 1, 2, 3]) {
    const bin = outcomes.filter(({ probability }) => Math.floor(4 * probability) === quarter);
    const meanOf = (name) => sum(bin.map((outcome) => outcome[name])) / bin.length;
    near(t, meanOf('isTrue'), meanOf('probability'), 0.08, `${bin.length} in quarter ${quarter}`);
  }
});

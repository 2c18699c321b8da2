import t from 'tap';
import { Job } from '../../dist/runtime/job.js';
import { assess } from '../../dist/scoring/assessment.js';
import { curveOf, rank } from '../../dist/scoring/metrics.js';
import { near } from '../support/checks.js';
import { matrixOf, rowsOf, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { scoredRows } from '../support/scores.js';

/** Each row is an image of its own, unless `images` says otherwise. */
function assessed({ labels, scores, hasBackground = false, images, byDepth = [] }, threads) {
  return assess(Job.start({ threads }), {
    classes: times(scores.cols, String),
    hasBackground,
    labels: Int32Array.from(labels),
    images: Int32Array.from(images ?? labels.keys()),
    scores,
    byDepth,
  });
}

const RANKED = ['missRate', 'equalErrorHitRate', 'averagePrecision'];
const MEANS = ['meanMissRate', 'meanEqualErrorHitRate', 'meanAveragePrecision'];

t.test("every figure is scikit-learn's, with and without ties", needsPython, async (t) => {
  const sets = [1e-6, 0.5, 3, 100].flatMap((step) => [
    scoredRows({ rows: 300, classes: 4, step }),
    scoredRows({ rows: 500, classes: 3, step, hasBackground: true }),
    scoredRows({ rows: 40, classes: 1, step, hasBackground: true, gap: -1 }),
    scoredRows({ rows: 40, classes: 2, step, gap: 20 }),
  ]);
  for (const [index, wanted] of oracle('metrics', 'figures', { sets }).entries()) {
    const found = await assessed({ ...sets[index], byDepth: [sets[index].scores] });
    const ranked = ({ classes }) =>
      RANKED.map((name) => times(wanted.classes.length, (c) => classes[c][name]));
    const means = ranked(wanted).map((values) => sum(values) / values.length);
    near(t, ranked(found), ranked(wanted), 1e-12, `set ${index}: each class`);
    near(
      t,
      MEANS.map((name) => found[name]),
      means,
      1e-12,
      'their means',
    );
    near(
      t,
      MEANS.map((name) => found.byLevels[0][name]),
      means,
      1e-12,
      'and by levels',
    );
    near(
      t,
      [found.accuracy, found.meanClassAccuracy],
      [wanted.accuracy, wanted.meanClassAccuracy],
      1e-12,
      'accuracies',
    );
    t.strictSame(found.confusion.counts, wanted.counts);
  }
});

t.test('a worked example, with a class that the test set lacks', async (t) => {
  const scores = matrixOf([
    [3, 0, -9],
    [2, 1, -9],
    [0, 1, -9],
    [-1, 2, -9],
  ]);
  const found = await assessed({ labels: [0, 1, 0, 1], scores });
  t.strictSame(found.classes[2], { label: '2', count: 0 });
  near(
    t,
    RANKED.map((name) => found.classes[0][name]),
    [1 / 4, 1 / 2, 5 / 6],
    1e-12,
  );
  near(t, [found.meanMissRate, found.meanClassAccuracy], [(1 / 4 + 1 / 8) / 2, 1 / 2], 1e-12);

  const alone = await assessed({ labels: [0, 0, 0, 0], scores });
  t.strictSame(
    [alone.accuracy, alone.meanMissRate, alone.intervals.meanMissRate],
    [0.5, null, null],
  );
});

t.test("the intervals are SciPy's, up to their sampling error", needsPython, async (t) => {
  const { labels, scores } = scoredRows({ rows: 200, classes: 3, gap: 1.5 });
  const { intervals } = await assessed({ labels, scores });
  const wanted = oracle('metrics', 'intervals', { labels, scores });
  near(t, intervals.accuracy, wanted[0], 0.0101);
  near(t, intervals.meanMissRate, wanted[1], 0.005);
});

t.test('whole images are resampled, the same on any threads', async (t) => {
  const set = scoredRows({ rows: 60, classes: 2, hasBackground: true });
  const images = times(6000, (row) => Math.floor(row / 100));
  const rows = rowsOf(set.scores);
  const repeated = {
    ...set,
    images,
    labels: images.map((image) => set.labels[image]),
    scores: matrixOf(images.map((image) => rows[image])),
  };
  const intervalsOf = async (...given) => Object.values((await assessed(...given)).intervals);
  near(
    t,
    await intervalsOf(repeated, 3),
    await intervalsOf(set, 1),
    1e-12,
    'copies add no certainty',
  );
});

t.test('a thinned curve keeps its area', async (t) => {
  const set = scoredRows({ rows: 20_000, classes: 1, hasBackground: true });
  const points = curveOf(rank(set.scores.data, (row) => set.labels[row] === 0));
  const area = sum(
    points
      .slice(1)
      .map(
        ({ falseAlarmRate, hitRate }, before) =>
          ((falseAlarmRate - points[before].falseAlarmRate) * (hitRate + points[before].hitRate)) /
          2,
      ),
  );
  t.ok(points.length < 500, `${points.length} points`);
  t.match(points.at(-1), { falseAlarmRate: 1, hitRate: 1 });
  near(t, 1 - area, (await assessed(set)).meanMissRate, 1e-3);
});

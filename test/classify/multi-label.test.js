// An image may have any number of labels.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { tinted } from '../support/images.js';
import { folderOf, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { png } from '../support/writers.js';

const COLOURS = ['blue', 'green', 'red'];

/** Every set of the colours in turn, the empty one too. */
const labelsOf = (index) => COLOURS.filter((_, bit) => index & (1 << bit));
const exampleOf = (index) => ({ image: tinted(index, labelsOf(index)), labels: labelsOf(index) });
const examples = times(64, exampleOf);
const model = await smallModel({ multiLabel: true, colour: [12] }, examples);

t.test('each label has a probability of its own', async (t) => {
  const loaded = await loadModel(model.toBuffer());
  t.strictSame([loaded.classes, loaded.inspect().multiLabel], [COLOURS, true]);
  for (const { image, labels } of times(8, (index) => exampleOf(800 + index))) {
    const { labels: given, probabilities, scores } = await loaded.predict(image);
    t.strictSame(given.toSorted(), labels);
    const sigmoids = Object.values(scores).map((logit) => 1 / (1 + Math.exp(-logit)));
    near(t, Object.values(probabilities), sigmoids, 1e-6);
  }
});

t.test("the figures are scikit-learn's", needsPython, async (t) => {
  // Every third image has another's labels, so that no figure is perfect.
  const test = times(40, (index) => ({
    ...exampleOf(800 + index),
    ...(index % 3 === 0 && { labels: labelsOf(index >> 1) }),
  }));
  const predictions = await Promise.all(test.map(({ image }) => model.predict(image)));
  const wanted = oracle('metrics', 'multi_label_figures', {
    truth: test.map(({ labels }) => COLOURS.map((colour) => labels.includes(colour))),
    scores: predictions.map(({ scores }) => Object.values(scores)),
  });
  const { classes, ...found } = await model.evaluate(test);
  t.ok(found.accuracy < 0.9);
  for (const [name, value] of Object.entries(wanted.overall))
    near(t, found[name], value, 1e-6, name);
  for (const [name, values] of Object.entries(wanted.classes)) {
    near(
      t,
      classes.map((one) => one[name]),
      values,
      1e-6,
      name,
    );
  }
});

t.test('every way to write the labels gives the same model', async (t) => {
  const listOf = (heading, linesOf) =>
    [heading, ...examples.flatMap(({ labels }, index) => linesOf(`${index}.png`, labels))].join(
      '\n',
    );
  const lists = {
    semicolons: listOf('path,label', (name, labels) => `${name},${labels.join(';')}`),
    commas: listOf('path,Tags', (name, labels) => `${name},"${labels.join(', ')}"`),
    bars: listOf('path;labels', (name, labels) => `${name};${labels.toReversed().join('|')}`),
    python: listOf(
      'path,labels',
      (name, labels) => `${name},"[${labels.map((one) => `'${one}'`)}]"`,
    ),
  };
  const at = folderOf(t, {
    ...Object.fromEntries(examples.map(({ image }, index) => [`${index}.png`, png(image)])),
    ...Object.fromEntries(Object.entries(lists).map(([name, text]) => [`${name}.csv`, text])),
    'rows.csv': listOf('path,label', (name, labels) =>
      (labels.length > 0 ? labels : ['']).map((label) => `${name},${label}`),
    ),
  });
  const options = { encoder: model, multiLabel: true };
  const wanted = await train(examples, options);
  for (const name of Object.keys(lists)) {
    t.equal((await train(at(`${name}.csv`), options)).hash, wanted.hash, name);
  }
  // More lines shuffle into another order.
  const fromRows = await train(at('rows.csv'), options);
  t.strictSame([fromRows.classes, fromRows.heldOut.images], [COLOURS, 64], 'a line for each label');
  t.strictSame(await wanted.evaluate(at('rows.csv')), await wanted.evaluate(at('commas.csv')));
});

t.test('lists of labels need the option', async (t) => {
  await refuses(t, smallModel({ task: 'classify' }, examples), 'INVALID_LABELS', /`multiLabel`/);
});

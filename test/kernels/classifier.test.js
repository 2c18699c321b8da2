// The calibrated many-class classifier, on any matrix.

import { fitClassifier } from 'hyperfeatures/kernels';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import {
  clusters,
  dot,
  matrixOf,
  Random,
  rowsOf,
  squaredDistance,
  sum,
  times,
} from '../support/numbers.js';

const shareRight = (found, k) =>
  sum(found.map((label, row) => Number(label === `${row % k}`))) / found.length;

t.test("overlapping Gaussians get Bayes's probabilities", async (t) => {
  const { matrix, centres } = clusters({ rows: 3000, cols: 5, k: 3, deviation: 4 });
  const classifier = await fitClassifier(
    matrix,
    times(3000, (row) => row % 3),
  );
  t.strictSame(classifier.classes, ['0', '1', '2']);
  const rows = rowsOf(matrix);
  const wanted = rows.map((row) => {
    const densities = centres.map((centre) => Math.exp(-squaredDistance(row, centre) / 32));
    return densities.map((density) => density / sum(densities));
  });
  const found = rowsOf(await classifier.probabilities(matrix));
  const gaps = found.flatMap((row, at) =>
    row.map((value, col) => Math.abs(value - wanted[at][col])),
  );
  near(t, sum(gaps) / gaps.length, 0, 0.03, 'the mean gap');
  const best = wanted.map((row) => `${row.indexOf(Math.max(...row))}`);
  near(t, shareRight(await classifier.predict(matrix), 3), shareRight(best, 3), 0.015, 'accuracy');
  near(t, classifier.heldOut.accuracy, shareRight(best, 3), 0.02, 'held-out accuracy');

  const columns = times(3, (col) => rowsOf(classifier.weights).map((row) => row[col]));
  const logits = columns.map((column, col) => dot(rows[0], column) + classifier.bias[col]);
  near(t, rowsOf(await classifier.scores(matrix))[0], logits, 1e-4, 'the weights give the logits');
});

t.test('with more classes than are searched, each still gets a cost that suits it', async (t) => {
  // Class c shows in column c. Even columns are faint and clean, which calls for a high cost, and
  // odd ones are loud and noisy, which calls for a low one.
  const [k, random] = [48, new Random(1)];
  const matrixFor = (rows) =>
    matrixOf(
      times(rows, (row) =>
        times(
          k,
          (col) =>
            Number(col === row % k) * (col % 2 ? 2 : 1) + random.normal() * (col % 2 ? 1 : 0.01),
        ),
      ),
    );
  const labels = times(20 * k, (row) => row % k);
  const matrix = matrixFor(20 * k);
  const classifier = await fitClassifier(matrix, labels);
  const costs = new Set(classifier.costs).size;
  t.ok(costs === 2 || costs === 3, `${costs} costs`);
  const found = await classifier.predict(matrixFor(20 * k));
  const recallOf = (parity) =>
    found.filter((label, row) => row % 2 === parity && label === `${row % k}`).length / (10 * k);
  t.ok(recallOf(0) > 0.95, `${recallOf(0)}`);
  t.ok(recallOf(1) > 0.3, `${recallOf(1)}, where chance is 0.02`);
});

t.test("the matrix's scale does not matter", async (t) => {
  const { matrix } = clusters({ rows: 120, cols: 20, k: 3, deviation: 3 });
  const labels = times(120, (row) => row % 3);
  const wanted = await (await fitClassifier(matrix, labels)).probabilities(matrix);
  for (const scale of [1e-9, 1e-4, 1e6]) {
    const scaled = { ...matrix, data: matrix.data.map((value) => scale * value) };
    const classifier = await fitClassifier(scaled, labels);
    near(t, (await classifier.probabilities(scaled)).data, wanted.data, 0.1, `times ${scale}`);
    near(
      t,
      (await fitClassifier(scaled, labels, { cost: 2 })).costs,
      [2, 2, 2],
      1e-9,
      'a given cost',
    );
  }
});

t.test('lists of labels make it multi-label', async (t) => {
  const random = new Random(1);
  const rows = times(400, () => [random.normal(), random.normal()]).filter((row) =>
    row.every((value) => Math.abs(value) > 0.2),
  );
  const labels = rows.map((row) => ['right', 'up'].filter((_, axis) => row[axis] > 0));
  const classifier = await fitClassifier(matrixOf(rows), labels);
  const corners = matrixOf([
    [2, 1],
    [1, -1],
    [-1, 1],
    [-1, -1],
  ]);
  t.strictSame(await classifier.predict(corners), [['right', 'up'], ['right'], ['up'], []]);
});

t.test('a group is never split, so copies do not flatter the figure', async (t) => {
  const random = new Random(1);
  const originals = times(60, () => times(80, () => random.normal()));
  const matrix = matrixOf(times(240, (row) => originals[row % 60]));
  const labels = times(240, (row) => row % 2);
  const accuracyWith = async (groups) =>
    (await fitClassifier(matrix, labels, { groups })).heldOut.accuracy;
  t.ok((await accuracyWith(undefined)) > 0.9);
  t.ok((await accuracyWith(times(240, (row) => row % 60))) < 0.75);
});

t.test('the same bytes on any number of threads', async (t) => {
  const { matrix } = clusters({ rows: 400, cols: 40, k: 40, deviation: 3 });
  const labels = times(400, (row) => row % 40);
  const [one, three] = await Promise.all(
    [1, 3].map((threads) => fitClassifier(matrix, labels, { threads })),
  );
  t.strictSame([one.weights, one.bias], [three.weights, three.bias]);
});

t.test('bad input', async (t) => {
  const matrix = matrixOf([[0], [1], [2], [3]]);
  const labels = ['a', 'a', 'b', 'b'];
  await refuses(t, fitClassifier(matrix, ['a', 'b']), 'INVALID_DATA', /labels/);
  await refuses(t, fitClassifier(matrix, ['a', null, 'b', 'b']), 'INVALID_DATA', /label 1/);
  await refuses(
    t,
    fitClassifier(
      matrix,
      times(4, (row) => [row % 2, 1 - (row % 2)]),
    ),
    'INVALID_LABELS',
    /zeros and ones/,
  );
  await refuses(t, fitClassifier(matrix, Array(4).fill('a')), 'INVALID_LABELS');
  await refuses(t, fitClassifier(matrixOf([[0], [Number.NaN], [2], [3]]), labels), 'INVALID_DATA');
  const classifier = await fitClassifier(matrix, labels);
  await refuses(t, classifier.predict(matrixOf([[0, 1]])), 'INVALID_DATA');
  await refuses(t, classifier.predict(matrixOf([[Number.NaN]])), 'INVALID_DATA');
});

// The network, its loss and its optimiser, against their definitions.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { Matrix, SingularValueDecomposition } from 'ml-matrix';
import t from 'tap';
import { lossGradient } from '../../dist/learn/network/loss.js';
import { orthogonalise } from '../../dist/learn/network/muon.js';
import { Network } from '../../dist/learn/network/network.js';
import { countParameters, layersIn, matricesIn } from '../../dist/learn/network/parameters.js';
import { ALIGNMENT, applyUnet, REACH, unetShapes } from '../../dist/learn/network/unet.js';
import { holds, largestGap, near } from '../support/checks.js';
import { context } from '../support/internals.js';
import { dot, Random, rowsOf, sum, times, uniform } from '../support/numbers.js';

const shapes = unetShapes(3, 2);
const random = new Random(1);
const parameters = uniform(random, countParameters(shapes), -0.1, 0.1);
const gridOf = (columns, rows) => ({
  data: uniform(random, columns * rows * 3, -1, 1),
  columns,
  rows,
  depth: 3,
});
const apply = (values, input) =>
  applyUnet(new Network(context, 'test', layersIn(values, shapes)), input);

t.test("each layer's gradient is the slope of the loss", async (t) => {
  const input = gridOf(16, 8);
  const direction = uniform(random, 16 * 8 * 2, -1, 1);
  const gradient = new Float32Array(parameters.length);
  apply(parameters, input).back(direction.slice(), layersIn(gradient, shapes));
  for (const [layer, own] of matricesIn(gradient, shapes).entries()) {
    const length = Math.sqrt(dot(own.data, own.data));
    const [above, below] = [1e-3, -1e-3].map((step) => {
      const moved = parameters.slice();
      const { data } = matricesIn(moved, shapes)[layer];
      data.set(data.map((value, at) => value + (step * own.data[at]) / length));
      return dot(apply(moved, input).output.data, direction);
    });
    near(t, (above - below) / 2e-3 / length, 1, 0.05, `layer ${layer}`);
  }
});

t.test('no output depends on an input beyond the reach', async (t) => {
  const input = gridOf(20 * ALIGNMENT, ALIGNMENT);
  const before = apply(parameters, input).output.data.slice();
  const reaches = times(ALIGNMENT, (phase) => {
    const column = 10 * ALIGNMENT + phase;
    const changed = { ...input, data: input.data.with(3 * column, 1e6) };
    const after = apply(parameters, changed).output.data;
    const moved = [...after.keys()].filter((at) => after[at] !== before[at]);
    return Math.max(...moved.map((at) => Math.abs(((at >> 1) % input.columns) - column)));
  });
  t.equal(Math.max(...reaches), REACH);
});

/** Cross-entropy, minus the pixels' number times the classes' mean soft Dice. */
function lossOf(rows, labels) {
  const probabilities = rows.map((row) => {
    const odds = [1, ...row.map(Math.exp)];
    return odds.map((own) => own / sum(odds));
  });
  const of = (pick) =>
    rows[0].map((_, k) =>
      sum(probabilities.map((own, at) => pick(own[k + 1], Number(labels[at] === k + 1)))),
    );
  const [intersection, total] = [of((p, y) => p * y), of((p, y) => p + y)];
  const dice = sum(intersection.map((own, k) => (2 * own) / total[k])) / intersection.length;
  const entropy = -sum(probabilities.map((own, at) => Math.log(own[labels[at]])));
  return { loss: entropy - rows.length * dice, sums: { intersection, total, pixels: rows.length } };
}

const sizes = fc.record({ cols: fc.integer({ min: 1, max: 4 }), seed: fc.nat() });

await holds(t, "the loss's gradient is its slope", sizes, ({ cols, seed }) => {
  const random = new Random(seed);
  const scores = { data: uniform(random, 9 * cols, -2, 2), rows: 9, cols };
  const labels = Int32Array.from(times(9, () => random.below(cols + 1)));
  const rows = rowsOf(scores);
  const { loss, sums } = lossOf(rows, labels);
  const slopes = rows.map((row, at) =>
    row.map(
      (value, k) => (lossOf(rows.with(at, row.with(k, value + 1e-6)), labels).loss - loss) / 1e-6,
    ),
  );
  const found = lossGradient(context, scores, labels, sums);
  assert.ok(largestGap(scores, slopes) < 1e-3);
  assert.ok(largestGap([found.intersection, found.total], [sums.intersection, sums.total]) < 1e-4);
});

await holds(
  t,
  'orthogonalising keeps the singular vectors, at values near 1',
  sizes,
  (size) => {
    const cols = 8 * size.cols;
    const x = { data: uniform(new Random(size.seed), 60 * cols, -50, 50), rows: 60, cols };
    const { U, V } = new SingularValueDecomposition(new Matrix(rowsOf(x)));
    const inner = U.transpose()
      .mmul(new Matrix(rowsOf(orthogonalise(context, x))))
      .mmul(V);
    assert.ok(inner.diag().every((value) => value > 0.65 && value < 1.25));
    assert.ok(inner.sub(Matrix.diag(inner.diag())).abs().max() < 0.01);
  },
  10,
);

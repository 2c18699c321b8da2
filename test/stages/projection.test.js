// PCA, on rows whose covariance is known exactly.

import t from 'tap';
import { learnProjection, project } from '../../dist/learn/projection.js';
import { contextFor } from '../../dist/runtime/context.js';
import { Job } from '../../dist/runtime/job.js';
import { near } from '../support/checks.js';
import { dot, matrixOf, rowsOf, sparseOf, sum, times } from '../support/numbers.js';

/** Cosine waves, which are orthonormal, and sum to zero from the first on. */
const wave = (order, length) =>
  times(length, (at) => Math.sqrt(2 / length) * Math.cos((Math.PI * order * (at + 0.5)) / length));

const [ROWS, COLS, KEPT] = [400, 40, 4];
const deviations = times(30, (axis) => 5 * 0.75 ** axis);
const axes = deviations.map((_, axis) => wave(axis + 1, COLS));
const scores = deviations.map((deviation, axis) =>
  wave(7 * axis + 3, ROWS).map((value) => value * deviation * Math.sqrt(ROWS)),
);
const matrix = matrixOf(
  times(ROWS, (row) =>
    times(COLS, (col) => col / 4 + sum(axes.map((axis, at) => axis[col] * scores[at][row]))),
  ),
);

async function learn(backend, rows, whitening) {
  const job = Job.start({ backend }).inline();
  const affine = await learnProjection(job, rows, { dimensions: KEPT, whitening, seed: 1 });
  const projected = rowsOf(project(contextFor(job.backend), affine, rows));
  const columnsOf = (table) => times(KEPT, (axis) => table.map((row) => row[axis]));
  return { found: columnsOf(rowsOf(affine.weights)), columns: columnsOf(projected) };
}

const covarianceOf = (columns) => columns.map((a) => columns.map((b) => dot(a, b) / ROWS));

const diagonal = (valueAt) =>
  times(KEPT, (row) => times(KEPT, (col) => (row === col ? valueAt(row) : 0)));

for (const backend of ['native', 'typescript']) {
  t.test(backend, async (t) => {
    for (const [kind, rows] of Object.entries({ dense: matrix, sparse: sparseOf(matrix) })) {
      const { found, columns } = await learn(backend, rows, 0);
      const alignment = found.map((axis, at) => Math.abs(dot(axis, axes[at])));
      near(t, alignment, Array(KEPT).fill(1), 1e-4, `${kind}: the leading axes, in order`);
      const means = columns.map((column) => sum(column) / ROWS);
      near(t, means, Array(KEPT).fill(0), 1e-4, 'centred');
      const wanted = diagonal((axis) => deviations[axis] ** 2);
      near(t, covarianceOf(columns), wanted, 2e-3, 'uncorrelated, with their variances');
    }

    const white = await learn(backend, matrix, 1);
    const level = diagonal(() => deviations[0] ** 2);
    near(t, covarianceOf(white.columns), level, 5e-3, 'whitening equalises the variances');

    const alike = await learn(backend, matrixOf(times(50, () => Array(COLS).fill(0.5))), 1);
    near(t, alike.columns, Array(KEPT * 50).fill(0), 1e-4, 'identical rows project to zero');
  });
}

// One Gaussian with a full covariance, for a few hundred rows.

import type { Affine } from '../backend/backend.js';
import { type Matrix, mean, range, rowOf } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import { defineOperation } from '../runtime/operation.js';
import { affineOf, multiply } from './projection.js';

/** The mean of some rows, and the sum of the outer products of their residuals. */
export function scatterOf(context: Context, { data, cols }: Matrix, chosen: number[]) {
  const centre = new Float32Array(cols);
  const share = 1 / chosen.length;
  for (const row of chosen) {
    for (let d = 0; d < cols; d++) centre[d] += share * data[row * cols + d];
  }
  const residuals = context.matrix('residuals', chosen.length, cols);
  const turned = context.matrix('turned residuals', cols, chosen.length);
  for (let place = 0; place < chosen.length; place++) {
    for (let d = 0, from = chosen[place] * cols; d < cols; d++) {
      const residual = data[from + d] - centre[d];
      residuals.data[place * cols + d] = residual;
      turned.data[d * chosen.length + place] = residual;
    }
  }
  return { mean: centre, scatter: multiply(context, turned, residuals) };
}

/** What is added to each variance: a share of itself, a share of the mean variance, and a floor. */
const RIDGE = { own: 0.003, mean: 0.001, floor: 1e-8 };

/** The map that whitens the chosen rows. An output's length is its Mahalanobis distance. */
export const fitWhitening = defineOperation(
  import.meta.url,
  'whitening',
  async (context, { rows, chosen }: { rows: Matrix; chosen: number[] }): Promise<Affine> => {
    const { CholeskyDecomposition, inverse } = await import('ml-matrix');
    const { mean: centre, scatter } = scatterOf(context, rows, chosen);
    const covariance = range(rows.cols).map((d) =>
      Array.from(rowOf(scatter, d), (total) => total / chosen.length),
    );
    const usual = mean(covariance.map((row, d) => row[d]));
    // With fewer rows than dimensions, the directions that they miss must not look impossible.
    // This counts all the rows, so that fits to different subsets give distances on one scale.
    const scarcity = Math.max(1, (2 * rows.cols) / rows.rows) ** 2;
    for (const [d, row] of covariance.entries())
      row[d] += scarcity * (RIDGE.own * row[d] + RIDGE.mean * usual) + RIDGE.floor;
    const factor = inverse(new CholeskyDecomposition(covariance).lowerTriangularMatrix);
    return affineOf(context, centre, { ...scatter, data: Float32Array.from(factor.to1DArray()) });
  },
);

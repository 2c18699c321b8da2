// Cross-validates kernel ridge regression onto class indicators. It has a closed form and a smooth
// loss, so it tells which of two kinds of feature is the better from a few hundred rows.

import { type Matrix, mean, range, sum } from '../base/matrix.js';
import { defineOperation } from '../runtime/operation.js';

export interface RidgeProblem {
  /** The kernel is the sum of these times their gains. Only their lower triangles are read. */
  grams: Matrix[];
  gains: number[];
  /** A row for each example: 1 for each class that it has, and 0 for the others. */
  targets: number[][];
  /** The fold in which each row is held out. */
  folds: number[];
}

/** The penalty, as a share of a centred row's mean squared length. */
const PENALTY = 0.1;

/** The kernel of the centred rows, scaled to a mean diagonal of 1, plus 1 for an intercept. */
function kernelOf({ grams, gains }: RidgeProblem): Float64Array[] {
  const { rows } = grams[0];
  const kernel = range(rows).map(() => new Float64Array(rows));
  for (const [index, { data }] of grams.entries()) {
    for (let row = 0; row < rows; row++) {
      for (let col = 0; col <= row; col++) {
        kernel[row][col] += gains[index] * data[row * rows + col];
        kernel[col][row] = kernel[row][col];
      }
    }
  }
  const means = kernel.map(mean);
  const overall = mean(means);
  // Rows that are all alike differ only by rounding, which must not be scaled up.
  const variance =
    Math.max(mean(kernel.map((line, row) => line[row])) - overall, 1e-3 * overall) || 1;
  return kernel.map((line, row) =>
    line.map((product, col) => (product - (means[row] + means[col]) + overall) / variance + 1),
  );
}

/** Each row's squared error when its fold is held out. */
export const heldOutErrors = defineOperation(
  import.meta.url,
  'held-out errors',
  async (_, problem: RidgeProblem): Promise<number[]> => {
    const { CholeskyDecomposition, Matrix: Dense } = await import('ml-matrix');
    const { targets, folds } = problem;
    const kernel = new Dense(kernelOf(problem));
    const errors = folds.map(() => 0);
    for (const [fold, held] of Map.groupBy(folds.keys(), (row) => folds[row])) {
      const kept = range(folds.length).filter((row) => folds[row] !== fold);
      const weights = new CholeskyDecomposition(
        kernel.selection(kept, kept).add(Dense.eye(kept.length, kept.length, PENALTY)),
      ).solve(new Dense(kept.map((row) => targets[row])));
      const predicted = kernel.selection(held, kept).mmul(weights);
      for (const [at, row] of held.entries())
        errors[row] = sum(
          targets[row].map((target, col) => (predicted.get(at, col) - target) ** 2),
        );
    }
    return errors;
  },
);

/** A paired t-test, one-sided at about 2%: whether some errors are lower than others of the same rows. */
export function areSurelyLower(errors: number[], others: number[]): boolean {
  const gains = errors.map((error, row) => others[row] - error);
  const gain = mean(gains);
  const variance = sum(gains.map((one) => (one - gain) ** 2)) / (gains.length - 1);
  return gain > 2 * Math.sqrt(variance / gains.length);
}

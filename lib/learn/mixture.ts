// k-means and EM. Both learn a mixture of diagonal Gaussians and share one update; they differ in
// whether a row counts wholly for its nearest mean, or for every word by its posterior.

import type { Moments } from '../backend/backend.js';
import { argMax, type Matrix, type Rows, range, rowOf, sum, zeros } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import { centresOf, type Gaussians, gaussiansOf, hardCodes, softCodes } from './codes.js';
import { defineLearner } from './learner.js';

export interface Mixture extends Gaussians {
  /** The minimum variance after an update. */
  varianceFloor: number;
}

/** A mixture of which only the means are known yet. */
export function mixtureAt(means: Matrix): Mixture {
  const weights = new Float32Array(means.rows).fill(1 / means.rows);
  return { means, variances: zeros(means.rows, means.cols), weights, varianceFloor: 0 };
}

/** The variance within a word, averaged over rows and dimensions. */
export function meanVariance({ variances, weights }: Mixture): number {
  return sum(weights.map((weight, word) => weight * sum(rowOf(variances, word)))) / variances.cols;
}

export function withVarianceFloor(mixture: Mixture, varianceFloor: number): Mixture {
  const data = mixture.variances.data.map((variance) => Math.max(variance, varianceFloor));
  return { ...mixture, variances: { ...mixture.variances, data }, varianceFloor };
}

/** The weight of a word that no row uses: too little to matter, but its logarithm is finite. */
const UNUSED_WEIGHT = 2 ** -40;

export const unusedWords = ({ weights }: Mixture) =>
  range(weights.length).filter((word) => weights[word] <= UNUSED_WEIGHT);

/** The length of the array that {@link momentsIn} divides up. */
export const momentsLength = ({ rows, cols }: Omit<Matrix, 'data'>) => rows * (1 + 2 * cols);

/** Views one flat array as the moments of `rows` words. */
export function momentsIn<Sums extends Float32Array | Float64Array>(
  sums: Sums,
  { rows, cols }: Omit<Matrix, 'data'>,
) {
  return {
    mass: sums.subarray(0, rows),
    first: sums.subarray(rows, rows + rows * cols),
    second: sums.subarray(rows + rows * cols),
  } as Moments<Sums>;
}

/**
 * Re-seeds each empty cluster beside one of the clusters with the most inertia, one standard
 * deviation along its widest dimension. That cluster stays where it is, so the inertia cannot rise.
 */
function reviveUnused(mixture: Mixture): void {
  const { means, variances, weights } = mixture;
  const unused = unusedWords(mixture);
  if (unused.length === 0) return;
  const scatter = weights.map((weight, word) => weight * sum(rowOf(variances, word)));
  const parents = range(means.rows)
    .filter((word) => weights[word] > UNUSED_WEIGHT)
    .sort((a, b) => scatter[b] - scatter[a]);
  for (const [index, word] of unused.entries()) {
    const parent = parents[index % parents.length];
    const widest = argMax(rowOf(variances, parent));
    rowOf(means, word).set(rowOf(means, parent));
    rowOf(variances, word).set(rowOf(variances, parent));
    rowOf(means, word)[widest] += Math.sqrt(rowOf(variances, parent)[widest]);
  }
}

/** The M-step. The moments are about the old means. */
function update(_: Context, old: Mixture, sums: Float64Array): Mixture {
  const { mass, first, second } = momentsIn(sums, old.means);
  const { rows: words, cols } = old.means;
  const total = sum(mass);
  const mixture = mixtureAt(zeros(words, cols));
  const { means, variances, weights } = mixture;
  for (let word = 0; word < words; word++) {
    weights[word] = Math.max(mass[word] / total, UNUSED_WEIGHT);
    if (mass[word] === 0) continue;
    for (let at = word * cols; at < (word + 1) * cols; at++) {
      const shift = first[at] / mass[word];
      means.data[at] = old.means.data[at] + shift;
      variances.data[at] = Math.max(second[at] / mass[word] - shift * shift, 0);
    }
  }
  reviveUnused(mixture);
  return old.varianceFloor > 0 ? withVarianceFloor(mixture, old.varianceFloor) : mixture;
}

function recall({ means, variances, weights }: Mixture, sums: Float64Array, rows: number): void {
  const { mass, second } = momentsIn(sums, means);
  for (let word = 0; word < means.rows; word++) {
    if (weights[word] <= UNUSED_WEIGHT) continue;
    mass[word] += rows * weights[word];
    for (let at = word * means.cols; at < (word + 1) * means.cols; at++) {
      second[at] += rows * weights[word] * variances.data[at];
    }
  }
}

const size = ({ means }: Mixture) => momentsLength(means);

/** Lloyd's algorithm. The objective is the inertia: the sum of squared distances. */
export const kMeans = defineLearner<Mixture>(import.meta.url, 'k-means', {
  size,
  cost: ({ means }) => means.rows * means.cols,
  accumulate(context: Context, mixture: Mixture, rows: Rows, sums: Float32Array) {
    const moments = momentsIn(sums, mixture.means);
    const centres = context.derived(mixture.means, () => centresOf(context, mixture.means, rows));
    const codes = hardCodes(context, centres, rows);
    return context.backend.addMoments(mixture.means, rows, codes, moments);
  },
  recall,
  update,
});

/** A cutoff that drops only posteriors within float32's rounding error of the row's largest. */
export const EXACT_POSTERIORS = { temperature: 1, cutoff: 1e-6 };

/** Expectation-maximisation. The objective is the log-likelihood. */
export const expectationMaximisation = defineLearner<Mixture>(import.meta.url, 'EM', {
  size,
  cost: ({ means }) => 2 * means.rows * means.cols,
  accumulate(context: Context, mixture: Mixture, rows: Rows, sums: Float32Array) {
    const codebook = context.derived(mixture, () => gaussiansOf(context, mixture, rows));
    const { codes, logLikelihood } = softCodes(context, codebook, rows, EXACT_POSTERIORS);
    context.backend.addMoments(mixture.means, rows, codes, momentsIn(sums, mixture.means));
    return logLikelihood;
  },
  recall,
  update,
});

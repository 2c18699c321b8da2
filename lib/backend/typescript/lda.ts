import { digamma, logGamma } from '../../maths/gamma.js';
import { type Matrix, rowOf, type SparseMatrix, sum } from '../../maths/matrix.js';
import type { InferenceOptions, TopicStatistics, Topics } from '../backend.js';

/** Sets `weights` to exp(digamma(γ) - shift), with the largest at 1, and returns the shift. */
function weigh(gamma: Float32Array, weights: Float64Array): number {
  let shift = Number.NEGATIVE_INFINITY;
  for (let k = 0; k < gamma.length; k++) {
    weights[k] = digamma(gamma[k]);
    shift = Math.max(shift, weights[k]);
  }
  for (let k = 0; k < gamma.length; k++) weights[k] = Math.exp(weights[k] - shift);
  return shift;
}

/** What normalises a word's φ. */
function normOf({ data, cols }: Matrix, word: number, weights: Float64Array): number {
  let norm = 0;
  for (let k = 0; k < cols; k++) norm += weights[k] * data[word * cols + k];
  return norm;
}

export function inferTopics(
  { beta, alpha }: Topics,
  { offsets, indices, data, rows }: SparseMatrix,
  { iterations, tolerance }: InferenceOptions,
  gammas: Matrix,
): void {
  const count = beta.cols;
  const weights = new Float64Array(count);
  const sums = new Float64Array(count);
  for (let row = 0; row < rows; row++) {
    const gamma = rowOf(gammas, row);
    for (let iteration = 0; iteration < iterations; iteration++) {
      weigh(gamma, weights);
      sums.fill(0);
      for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) {
        const start = indices[entry] * count;
        const ratio = data[entry] / normOf(beta, indices[entry], weights);
        for (let k = 0; k < count; k++) sums[k] += ratio * beta.data[start + k];
      }
      let change = 0;
      for (let k = 0; k < count; k++) {
        const next = alpha[k] + weights[k] * sums[k];
        change += Math.abs(next - gamma[k]);
        gamma[k] = next;
      }
      if (change / count < tolerance) break;
    }
  }
}

export function scoreTopics(
  { beta, alpha }: Topics,
  { offsets, indices, data, rows }: SparseMatrix,
  gammas: Matrix,
  bounds: Float32Array,
  statistics?: TopicStatistics,
): void {
  const count = beta.cols;
  const weights = new Float64Array(count);
  for (let row = 0; row < rows; row++) {
    const gamma = rowOf(gammas, row);
    const shift = weigh(gamma, weights);
    const totalDigamma = digamma(sum(gamma));
    let bound = -logGamma(sum(gamma));
    for (let k = 0; k < count; k++) {
      const expected = digamma(gamma[k]) - totalDigamma;
      bound += (alpha[k] - gamma[k]) * expected + logGamma(gamma[k]);
      if (statistics) statistics.logProportions[k] += expected;
    }
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) {
      const norm = normOf(beta, indices[entry], weights);
      bound += data[entry] * (Math.log(norm) + shift - totalDigamma);
      for (let k = 0; statistics && k < count; k++) {
        statistics.counts[indices[entry] * count + k] += (data[entry] / norm) * weights[k];
      }
    }
    bounds[row] = bound;
  }
}

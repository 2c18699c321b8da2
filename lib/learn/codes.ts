// From rows to sparse codes over a codebook. The codes are scratch memory.

import type { Affine, Codebook, PosteriorOptions, Words } from '../backend/backend.js';
import {
  isSparse,
  type Matrix,
  type Rows,
  rowOf,
  type SparseMatrix,
  squaredLength,
  transpose,
} from '../base/matrix.js';
import type { Context } from '../runtime/context.js';

function tabulated({ backend }: Context, words: Words, rows: Rows): Codebook {
  const sparse = isSparse(rows);
  return { ...words, sparse, tables: backend.tabulate(words, sparse) };
}

/** A codebook whose scores are minus half the squared distance, for rows of the kind of `rows`. */
export const centresOf = (context: Context, means: Matrix, rows: Rows) =>
  tabulated(context, { means }, rows);

/** x -> (x . c - |c|² / 2) / temperature for each centre c, which is highest for the nearest. */
export function scorerOf(centres: Matrix, temperature = 1): Affine {
  const weights = transpose(centres);
  return {
    weights: { ...weights, data: weights.data.map((value) => value / temperature) },
    bias: new Float32Array(centres.rows).map(
      (_, word) => -squaredLength(rowOf(centres, word)) / (2 * temperature),
    ),
  };
}

export interface Gaussians {
  /** μ: [words x dimensions]. */
  means: Matrix;
  /** σ²: [words x dimensions]. */
  variances: Matrix;
  /** π: [words], summing to 1. */
  weights: Float32Array;
}

/** A codebook whose scores are log(π N(x | μ, σ²)), for rows of the kind of `rows`. */
export function gaussiansOf(context: Context, mixture: Gaussians, rows: Rows): Codebook {
  const { means, variances, weights } = mixture;
  const precisions = new Float32Array(means.rows * means.cols);
  const constants = weights.map((weight, word) => {
    // A logarithm per dimension would cost more than coding a small block of rows. So the variances
    // are multiplied, and a logarithm is taken only when the product nears the limits of float64.
    let logDeterminant = 0;
    let product = 1;
    for (let at = word * means.cols; at < (word + 1) * means.cols; at++) {
      precisions[at] = 1 / variances.data[at];
      product *= 2 * Math.PI * variances.data[at];
      if (product > 1e-200 && product < 1e200) continue;
      logDeterminant += Math.log(product);
      product = 1;
    }
    return Math.log(weight) - (logDeterminant + Math.log(product)) / 2;
  });
  return tabulated(context, { means, precisions, constants }, rows);
}

/** One vote from each row, for its best word. The rows must be finite. */
export function hardCodes(context: Context, codebook: Codebook, rows: Rows): SparseMatrix {
  const indices = context.integers('votes indices', rows.rows);
  context.backend.nearest(codebook, rows, indices);
  const offsets = context.integers('votes offsets', rows.rows + 1);
  for (let row = 0; row <= rows.rows; row++) offsets[row] = row;
  const data = context.floats('votes', rows.rows).fill(1);
  return { data, indices, offsets, rows: rows.rows, cols: codebook.means.rows };
}

export function softCodes(
  context: Context,
  codebook: Codebook,
  rows: Rows,
  options: PosteriorOptions,
) {
  const codes = context.sparse('codes', rows.rows, codebook.means.rows);
  const logLikelihood = context.backend.posteriors(codebook, rows, options, codes);
  return { codes, logLikelihood };
}

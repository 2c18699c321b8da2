// The backends, and what it takes to call their kernels directly.

import { sparseCapacity } from '../../dist/backend/backend.js';
import { nativeBackends } from '../../dist/backend/load.js';
import { typescriptBackend } from '../../dist/backend/typescript/index.js';
import { randomMatrix, rowsOf, uniform } from './numbers.js';

export const fallback = typescriptBackend;
export const targets = nativeBackends();
export const backends = [...targets, fallback];

export const nameOf = ({ name, simd }) => (name === 'native' ? simd : name);

/** An output that shows any element which a kernel leaves unwritten. */
export const unwritten = (rows, cols) => ({
  data: new Float32Array(rows * cols).fill(Number.NaN),
  rows,
  cols,
});

export const sparseOutput = (rows, cols) => ({
  data: new Float32Array(sparseCapacity(rows, cols)).fill(Number.NaN),
  indices: new Int32Array(sparseCapacity(rows, cols)).fill(-1),
  offsets: new Int32Array(rows + 1).fill(-1),
  rows,
  cols,
});

/** Centres, or with `gaussian` a mixture's words. */
export function randomWords(random, count, cols, { offset, gaussian }) {
  const means = randomMatrix(random, count, cols, { offset });
  if (!gaussian) return { means };
  const precisions = uniform(random, count * cols, 0.5, 8);
  return { means, precisions, constants: uniform(random, count, -3, 3) };
}

export function codebookOf(backend, words, rows) {
  const sparse = 'offsets' in rows;
  return { ...words, sparse, tables: backend.tabulate(words, sparse) };
}

export function nearest(backend, words, rows) {
  const out = new Int32Array(rows.rows).fill(-2);
  backend.nearest(codebookOf(backend, words, rows), rows, out);
  return [...out];
}

export function posteriors(backend, words, rows, options = { temperature: 1, cutoff: 1e-8 }) {
  const out = sparseOutput(rows.rows, words.means.rows);
  const objective = backend.posteriors(codebookOf(backend, words, rows), rows, options, out);
  return { codes: rowsOf(out), objective };
}

export function applyAffine(backend, affine, rows) {
  const out = unwritten(rows.rows, affine.weights.cols);
  backend.applyAffine(backend.packAffine(affine), rows, out);
  return rowsOf(out);
}

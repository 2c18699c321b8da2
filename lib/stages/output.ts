// The output stage: one level's part of an image's feature vector.

import { addColumnSums, type Rows, sum } from '../maths/matrix.js';

/** Scales counts to a sum of 1 and, with `squareRoots`, then to unit length by taking roots. */
export function normaliseHistogram(histogram: Float32Array, squareRoots: boolean): void {
  const scale = 1 / (sum(histogram) || 1);
  for (let bin = 0; bin < histogram.length; bin++) {
    histogram[bin] = squareRoots ? Math.sqrt(histogram[bin] * scale) : histogram[bin] * scale;
  }
}

/** The paper's H: the votes of all nodes. */
export function writeHistogram(votes: Rows, squareRoots: boolean, out: Float32Array): void {
  addColumnSums(votes, out);
  normaliseHistogram(out, squareRoots);
}

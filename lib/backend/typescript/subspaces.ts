import { argMax, type Matrix, rowOf, sliceRows, zeros } from '../../base/matrix.js';
import { SUBSPACE_RANK, type Subspaces } from '../backend.js';
import { applyAffine } from './affine.js';

const CANDIDATES = 3;

function squaredMahalanobis(
  { means, axes, precisions }: Subspaces,
  word: number,
  row: Float32Array,
) {
  const sums = new Float64Array(SUBSPACE_RANK);
  let squares = 0;
  for (let d = 0, at = word * means.cols; d < means.cols; d++, at++) {
    const residual = row[d] - means.data[at];
    squares += residual ** 2;
    for (let axis = 0; axis < SUBSPACE_RANK; axis++)
      sums[axis] += residual * axes[at * SUBSPACE_RANK + axis];
  }
  return Math.max(
    sums.reduce((rest, along) => rest - along ** 2, precisions[word] * squares),
    0,
  );
}

export function subspaceDistances(
  words: Subspaces,
  router: Float32Array,
  keys: Matrix,
  rows: Matrix,
  out: Float32Array,
): void {
  const scores = zeros(1, words.means.rows);
  for (let row = 0; row < rows.rows; row++) {
    applyAffine(router, sliceRows(keys, row, row + 1), scores);
    let least = Number.POSITIVE_INFINITY;
    for (let rank = 0; rank < Math.min(CANDIDATES, scores.cols); rank++) {
      const word = argMax(scores.data);
      scores.data[word] = Number.NEGATIVE_INFINITY;
      const distance = squaredMahalanobis(words, word, rowOf(rows, row));
      const cost = distance + words.logDeterminants[word];
      if (rank > 0 && !(cost < least)) continue;
      least = cost;
      out[row] = distance / rows.cols;
    }
  }
}

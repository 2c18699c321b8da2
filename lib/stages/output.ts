// The output stage: one level's part of the feature vector of an image, or of each of its windows.

import { addColumnSums, type Matrix, type SparseMatrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Nodes } from './nodes.js';
import { atCorners, countWindows, integrate, type Windows } from './windows.js';

/** Where a level writes: from `column` on, in each row of `matrix`. */
export interface Destination {
  matrix: Matrix;
  column: number;
}

/** Running sums leave rounding where nothing voted. Every real vote is far larger than this. */
const NO_VOTES = 1e-9;

/**
 * The paper's H: the votes of the nodes in each window, or of all nodes. A histogram sums to 1 or,
 * with `squareRoots`, has unit length. An empty one is zero.
 */
export function writeHistograms(
  context: Context,
  votes: Nodes<SparseMatrix>,
  windows: Windows | undefined,
  squareRoots: boolean,
  { matrix, column }: Destination,
): void {
  const bins = votes.values.cols;
  const sums = context.doubles('histograms', countWindows(windows) * bins).fill(0);
  addColumnSums(windows ? atCorners(context, votes, windows) : votes.values, sums);
  if (windows) integrate(sums, windows, bins);

  for (let row = 0; row < matrix.rows; row++) {
    let total = 0;
    for (let at = row * bins; at < (row + 1) * bins; at++) total += sums[at];
    for (let bin = 0, to = row * matrix.cols + column; bin < bins; bin++, to++) {
      const count = sums[row * bins + bin];
      const share = count > NO_VOTES ? count / total : 0;
      matrix.data[to] = squareRoots ? Math.sqrt(share) : share;
    }
  }
}

// Large patches see a flaw from far away, so the sum of all the maps has a halo around it. Their
// geometric mean has none, since the small patches in the halo look normal. So each point of the
// sum is scaled by how far that mean has fallen from its highest value nearby.

import type { Matrix } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';

/** Writes the highest value within `reach` of each in its row, transposed. */
function dilateRows({ data, rows, cols }: Matrix, reach: number, out: Matrix): Matrix {
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) {
      let highest = data[row * cols + col];
      const end = row * cols + Math.min(col + reach + 1, cols);
      for (let at = row * cols + Math.max(col - reach, 0); at < end; at++)
        if (data[at] > highest) highest = data[at];
      out.data[col * rows + row] = highest;
    }
  }
  return out;
}

/** `logarithms` holds those of the geometric mean. `reach` is in the maps' points. */
export function sharpen(
  context: Context,
  { data, rows, cols }: Matrix,
  logarithms: Matrix,
  reach: number,
): void {
  const turned = dilateRows(logarithms, reach, context.matrix('dilated rows', cols, rows));
  const highest = dilateRows(turned, reach, context.matrix('dilated', rows, cols)).data;
  for (let at = 0; at < data.length; at++) data[at] *= Math.exp(logarithms.data[at] - highest[at]);
}

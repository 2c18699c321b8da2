// Sums of per-node statistics over a lattice of windows, which may overlap.
//
// Along each axis the windows that hold a node are consecutive, so a node belongs to a rectangle of
// the lattice. It is added at that rectangle's four corners, with signs, and running sums then give
// every window. The cost is that of the nodes plus that of the output, whatever the overlap.

import type { SparseMatrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Axis, Nodes } from './nodes.js';

/** Windows along one axis, in the working image's pixels. Both lists rise. */
export type Spans = Pick<Axis, 'from' | 'to'>;

/** A window holds the nodes whose support lies inside it. */
export interface Windows {
  x: Spans;
  y: Spans;
}

export const countWindows = (windows?: Windows) =>
  windows ? windows.x.from.length * windows.y.from.length : 1;

/** Supports are computed in floating point, and one that just fits must not be lost. */
const SLACK = 1e-3;

/** For each node of an axis, the first window that holds it, and the end of those that do. */
function holders(nodes: Spans, windows: Spans): Int32Array {
  const bounds = new Int32Array(2 * nodes.from.length);
  const count = windows.from.length;
  for (let node = 0, first = 0, end = 0; node < nodes.from.length; node++) {
    while (first < count && windows.to[first] + SLACK < nodes.to[node]) first++;
    while (end < count && windows.from[end] - SLACK <= nodes.from[node]) end++;
    bounds.set([first, end], 2 * node);
  }
  return bounds;
}

/**
 * The codes with each entry repeated at its node's corners: word k at corner c becomes column
 * c * words + k. The result is scratch memory.
 */
export function atCorners(context: Context, codes: Nodes<SparseMatrix>, windows: Windows) {
  const { offsets, indices, data, rows, cols: words } = codes.values;
  const [columns, lines] = [windows.x.from.length, windows.y.from.length];
  const capacity = 4 * (offsets[rows] - offsets[0]);
  const out: SparseMatrix = {
    data: context.floats('corners', capacity),
    indices: context.integers('corners indices', capacity),
    offsets: context.integers('corners offsets', rows + 1),
    rows,
    cols: columns * lines * words,
  };
  let end = 0;
  out.offsets[0] = 0;
  for (const grid of codes.grids) {
    const across = holders(grid.x, windows.x);
    const down = holders(grid.y, windows.y);
    let node = grid.first;
    for (let y = 0; y < down.length; y += 2) {
      for (let x = 0; x < across.length; x += 2) {
        const isHeld = across[x] < across[x + 1] && down[y] < down[y + 1];
        for (let corner = 0; isHeld && corner < 4; corner++) {
          const [column, line] = [across[x + (corner & 1)], down[y + (corner >> 1)]];
          if (column === columns || line === lines) continue;
          const start = (line * columns + column) * words;
          const sign = corner === 0 || corner === 3 ? 1 : -1;
          for (let entry = offsets[node]; entry < offsets[node + 1]; entry++) {
            out.indices[end] = start + indices[entry];
            out.data[end++] = sign * data[entry];
          }
        }
        out.offsets[++node] = end;
      }
    }
  }
  return out;
}

/** Turns sums at the corners, `width` numbers each, into sums over the windows, in place. */
export function integrate(
  sums: Float32Array | Float64Array,
  windows: Windows,
  width: number,
): void {
  const line = windows.x.from.length * width;
  for (let start = 0; start < sums.length; start += line) {
    for (let at = start + width; at < start + line; at++) sums[at] += sums[at - width];
  }
  for (let at = line; at < sums.length; at++) sums[at] += sums[at - line];
}

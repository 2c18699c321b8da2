// Sums of per-node statistics over a lattice of windows, which may overlap.
//
// This is an integral image in reverse. The windows that hold a node form a rectangle of the
// lattice. The node is added at that rectangle's four corners, with alternating signs, and prefix
// sums then give every window. The cost is linear in the nodes and the output, whatever the
// overlap.

import type { SparseMatrix } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import type { Context } from '../../runtime/context.js';
import { type Axis, centreOf, type Nodes } from '../nodes.js';

/**
 * Windows along one axis, in the working image's pixels, in ascending order. A window holds the
 * nodes whose support lies within [from, to] and whose centre lies within [low, high).
 */
export interface Spans {
  from: ArrayLike<number>;
  to: ArrayLike<number>;
  low: ArrayLike<number>;
  high: ArrayLike<number>;
}

export interface Windows {
  x: Spans;
  y: Spans;
  /** If present, only the nodes that are centred from its top up to its bottom count. */
  strip?: { top: number; bottom: number };
}

export const countWindows = ({ x, y }: Windows) => x.from.length * y.from.length;

export function wholeImage({ width, height }: Size): Windows {
  const [x, y] = [width, height].map((side) => ({ from: [0], to: [side], low: [0], high: [side] }));
  return { x, y };
}

/** Windows of one size about the centres of an axis. */
export function spansAround(axis: Axis, side: number): Spans {
  const edges = (offset: number) => axis.from.map((_, index) => centreOf(axis, index) + offset);
  return { from: axis.from, to: axis.to, low: edges(-side / 2), high: edges(side / 2) };
}

/** Cuts each window into `parts` equal pieces, and returns the piece `index` of each. */
export function partOf(spans: Spans, index: number, parts: number): Spans {
  if (parts === 1) return spans;
  const edges = (share: number) =>
    Float64Array.from(spans.low, (low, window) => low + share * (spans.high[window] - low));
  return { ...spans, low: edges(index / parts), high: edges((index + 1) / parts) };
}

/** The windows, without the nodes that are centred outside a strip. */
export const within = (
  spans: Spans,
  { top, bottom } = { top: -Infinity, bottom: Infinity },
): Spans => ({
  ...spans,
  low: Float64Array.from(spans.low, (low) => Math.max(low, top)),
  high: Float64Array.from(spans.high, (high) => Math.min(high, bottom)),
});

/** Positions are computed in floating point, and a support that just fits must not be lost. */
export const SUPPORT_SLACK = 1e-3;

/** For each node of an axis, the [first, end) range of the windows that hold it. */
function holders(nodes: Axis, { from, to, low, high }: Spans): Int32Array {
  const bounds = new Int32Array(2 * nodes.count);
  const count = from.length;
  for (let node = 0, first = 0, end = 0; node < nodes.count; node++) {
    const centre = centreOf(nodes, node) + SUPPORT_SLACK;
    while (first < count && (to[first] + SUPPORT_SLACK < nodes.to[node] || high[first] <= centre))
      first++;
    while (end < count && from[end] - SUPPORT_SLACK <= nodes.from[node] && low[end] <= centre)
      end++;
    bounds[2 * node] = first;
    bounds[2 * node + 1] = end;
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
  const corners = columns * lines === 1 ? 1 : 4;
  const capacity = corners * (offsets[rows] - offsets[0]);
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
        for (let corner = 0; isHeld && corner < corners; corner++) {
          const column = across[x + (corner & 1)];
          const line = down[y + (corner >> 1)];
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

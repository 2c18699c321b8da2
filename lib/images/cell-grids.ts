// Grids with several numbers at each place, and their pooling into coarser ones.

import type { CellGrid, Filter } from '../backend/backend.js';
import { clamp, zeros } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';

/** From `from` cells along an axis to `to` larger ones, each of which averages a triangle twice as wide. */
function triangles(from: number, to: number): Filter {
  const reach = from / to;
  const taps = Math.min(Math.ceil(2 * reach), from);
  const firsts = new Int32Array(to);
  const weights = zeros(to, taps);
  for (let cell = 0; cell < to; cell++) {
    const centre = (cell + 0.5) * reach - 0.5;
    firsts[cell] = clamp(Math.floor(centre - reach) + 1, 0, from - taps);
    const weightOf = (tap: number) => Math.max(reach - Math.abs(firsts[cell] + tap - centre), 0);
    let total = 0;
    for (let tap = 0; tap < taps; tap++) total += weightOf(tap);
    for (let tap = 0; tap < taps; tap++) weights.data[cell * taps + tap] = weightOf(tap) / total;
  }
  return { firsts, weights };
}

/** Pools a grid down its columns, and then along its lines. */
export function poolGrid(
  context: Context,
  { data, columns, rows, depth }: CellGrid,

  out: CellGrid,
): CellGrid {
  const lines = context.matrix('filtered lines', out.rows, columns * depth);
  const asLine = (values: Float32Array, count: number) => ({
    data: values,
    rows: 1,
    cols: count * lines.cols,
  });
  context.backend.filterLines(
    asLine(data, rows),
    lines.cols,
    triangles(rows, out.rows),
    asLine(lines.data, out.rows),
  );
  context.backend.filterLines(lines, depth, triangles(columns, out.columns), {
    data: out.data,
    rows: out.rows,
    cols: out.columns * depth,
  });
  return out;
}

// Grids with several numbers at each place, and their pooling into coarser ones.

import type { CellGrid, Filter } from '../backend/backend.js';
import { clamp, rowOf, zeros } from '../base/matrix.js';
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

/** Each of `count` cells averages the `side` cells around it, or those of them that exist. */
function boxes(count: number, side: number): Filter {
  const taps = Math.min(side, count);
  const firsts = new Int32Array(count);
  const weights = zeros(count, taps);
  for (let cell = 0; cell < count; cell++) {
    const [start, end] = [Math.max(cell - (side >> 1), 0), Math.min(cell + (side >> 1) + 1, count)];
    firsts[cell] = Math.min(start, count - taps);
    rowOf(weights, cell).fill(1 / (end - start), start - firsts[cell], end - firsts[cell]);
  }
  return { firsts, weights };
}

/** Filters a grid down its columns, and then along its lines. */
function filterGrid(
  context: Context,
  { data, columns, rows, depth }: CellGrid,
  filterOf: (from: number, to: number) => Filter,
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
    filterOf(rows, out.rows),
    asLine(lines.data, out.rows),
  );
  context.backend.filterLines(lines, depth, filterOf(columns, out.columns), {
    data: out.data,
    rows: out.rows,
    cols: out.columns * depth,
  });
  return out;
}

/** Pools a grid into the larger cells of `out`. */
export const poolGrid = (context: Context, grid: CellGrid, out: CellGrid) =>
  filterGrid(context, grid, triangles, out);

/** Averages the square of cells around each cell, whose `side` is odd. */
export const blurGrid = (context: Context, grid: CellGrid, side: number, out: CellGrid) =>
  filterGrid(context, grid, (count) => boxes(count, side), out);

// Summed-area tables, which give a grid's sum over any rectangle in constant time.

import type { CellGrid } from '../../../backend/backend.js';
import { clamp } from '../../../base/matrix.js';

/** Where a grid lies: the corner of its first cell, and the size of a cell. */
export interface Placement {
  x: number;
  y: number;
  stepX: number;
  stepY: number;
}

export class SummedArea {
  /** Doubles, since a small box's sum is the difference of two sums over most of a large image. */
  readonly #sums: Float64Array;
  #corners = new Float64Array(0);

  constructor(
    private readonly grid: CellGrid,
    private readonly place: Placement,
  ) {
    const { data, columns, rows, depth } = grid;
    const line = (columns + 1) * depth;
    const sums = new Float64Array((rows + 1) * line);
    for (let row = 0, from = 0; row < rows; row++) {
      for (let at = (row + 1) * line + depth; at < (row + 2) * line; at++)
        sums[at] = data[from++] + sums[at - depth] + sums[at - line] - sums[at - line - depth];
    }
    this.#sums = sums;
  }

  /**
   * Writes the mean of each bin between the edges `xs` and `ys` into `out`, line after line from
   * `start`, and returns where they end. Edges may cut through cells. Outside the grid all is zero.
   */
  pool(xs: number[], ys: number[], out: Float32Array, start = 0): number {
    const { depth } = this.grid;
    const corners = this.#sumsAt(xs, ys);
    const line = xs.length * depth;
    const cell = this.place.stepX * this.place.stepY;
    let to = start;
    for (let j = 1; j < ys.length; j++) {
      for (let i = 1; i < xs.length; i++) {
        const scale = cell / ((xs[i] - xs[i - 1]) * (ys[j] - ys[j - 1]));
        for (let at = j * line + i * depth, end = at + depth; at < end; at++) {
          out[to++] =
            scale *
            (corners[at] - corners[at - depth] - corners[at - line] + corners[at - line - depth]);
        }
      }
    }
    return to;
  }

  /** The table at each crossing of the edges. Bilinear interpolation is exact for cells of one value. */
  #sumsAt(xs: number[], ys: number[]): Float64Array {
    const { columns, rows, depth } = this.grid;
    const { x, y, stepX, stepY } = this.place;
    const length = xs.length * ys.length * depth;
    if (this.#corners.length < length) this.#corners = new Float64Array(length);
    const [sums, corners, line] = [this.#sums, this.#corners, (columns + 1) * depth];
    let to = 0;
    for (const edgeY of ys) {
      const v = clamp((edgeY - y) / stepY, 0, rows);
      const row = Math.min(Math.floor(v), rows - 1);
      for (const edgeX of xs) {
        const u = clamp((edgeX - x) / stepX, 0, columns);
        const column = Math.min(Math.floor(u), columns - 1);
        for (let at = row * line + column * depth, end = at + depth; at < end; at++) {
          const above = sums[at] + (u - column) * (sums[at + depth] - sums[at]);
          const below =
            sums[at + line] + (u - column) * (sums[at + line + depth] - sums[at + line]);
          corners[to++] = above + (v - row) * (below - above);
        }
      }
    }
    return corners;
  }
}

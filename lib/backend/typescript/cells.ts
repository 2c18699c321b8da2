import { type Matrix, rowOf, squaredLength } from '../../base/matrix.js';
import { ORIENTATIONS, type PatchGrid, type WindowShape } from '../backend.js';
import { gradients, vote } from './gradients.js';

/** Returns a function from a cell's top left pixel to its histogram, which it computes once. */
export function cellsOf(layer: Matrix, size: number) {
  const field = gradients(layer);
  const margin = Math.floor(size / 2);
  const triangle = Float64Array.from(
    { length: size + 2 * margin },
    (_, tap) => (1 - Math.abs(tap - margin - (size - 1) / 2) / size) / size,
  );
  const known = new Map<number, number[]>();

  return (left: number, top: number) => {
    let histogram = known.get(top * layer.cols + left);
    if (histogram) return histogram;
    histogram = new Array<number>(ORIENTATIONS).fill(0);
    const right = Math.min(left + size + margin, layer.cols);
    const bottom = Math.min(top + size + margin, layer.rows);
    for (let y = Math.max(top - margin, 0); y < bottom; y++) {
      for (let x = Math.max(left - margin, 0); x < right; x++) {
        const weight = triangle[y - top + margin] * triangle[x - left + margin];
        vote(field, y * layer.cols + x, weight, histogram, 0);
      }
    }
    known.set(top * layer.cols + left, histogram);
    return histogram;
  };
}

export function orientationCells(layer: Matrix, grid: PatchGrid, size: number, out: Float32Array) {
  const cellAt = cellsOf(layer, size);
  for (let cell = 0; cell < grid.rows * grid.columns; cell++) {
    const left = grid.left + (cell % grid.columns) * grid.stride;
    const top = grid.top + Math.floor(cell / grid.columns) * grid.stride;
    out.set(cellAt(left, top), cell * ORIENTATIONS);
  }
}

export function gatherWindows(
  cells: Matrix,
  { depth, side, normalisation }: WindowShape,
  corners: Int32Array,
  out: Matrix,
) {
  let to = 0;
  for (let window = 0; window < out.rows; window++) {
    for (let line = 0; line < side; line++) {
      const from = corners[window] * depth + line * cells.cols;
      for (let at = 0; at < side * depth; at++) out.data[to++] = cells.data[from + at];
    }
    if (normalisation === 0) continue;
    const scale = squaredLength(rowOf(out, window)) ** (-normalisation / 2);
    for (let at = to - out.cols; at < to; at++) out.data[at] *= scale;
  }
}

import type { Matrix } from '../../base/matrix.js';
import {
  ORIENTATIONS,
  type PatchGrid,
  PHOG_LENGTH,
  type PhogOptions,
  SIFT_LENGTH,
} from '../backend.js';
import { gradients, vote } from './gradients.js';
import { steerPatches } from './steering.js';

/** Where the 2 x 2 cells and the 4 x 4 cells begin in a descriptor. */
const HALVES = ORIENTATIONS;
const QUARTERS = 5 * ORIENTATIONS;

/** A patch with a smaller mean gradient is blank. Normalising it would divide by zero. */
const MIN_MEAN_GRADIENT = 1e-15;

/** Adds a patch's 4 x 4 cells to its sums. */
type AddCells = (patch: number, sums: number[]) => void;

function uprightCells(layer: Matrix, grid: PatchGrid, side: number): AddCells {
  const field = gradients(layer);
  const edges = [side >> 2, side >> 1, side - (side >> 2)];
  const cellOf = Uint8Array.from(
    { length: side },
    (_, at) => edges.filter((edge) => at >= edge).length,
  );
  return (patch, sums) => {
    const left = grid.left + (patch % grid.columns) * grid.stride;
    const top = grid.top + Math.floor(patch / grid.columns) * grid.stride;
    for (let y = 0; y < side; y++) {
      for (let x = 0; x < side; x++) {
        const start = QUARTERS + (4 * cellOf[y] + cellOf[x]) * ORIENTATIONS;
        vote(field, (top + y) * layer.cols + left + x, 1, sums, start);
      }
    }
  };
}

function steeredCells(layer: Matrix, grid: PatchGrid, side: number): AddCells {
  const means = new Float32Array(grid.rows * grid.columns * SIFT_LENGTH);
  const cellSize = side >> 2;
  steerPatches(layer, grid, cellSize, means);
  return (patch, sums) => {
    for (let at = 0; at < SIFT_LENGTH; at++)
      sums[QUARTERS + at] += cellSize ** 2 * means[patch * SIFT_LENGTH + at];
  };
}

export function phog(
  layer: Matrix,
  grid: PatchGrid,
  options: PhogOptions,
  out: Float32Array,
): void {
  const { patchSize: side, epsilon, root } = options;
  const addCells = (options.isInvariant ? steeredCells : uprightCells)(layer, grid, side);
  const sums = new Array<number>(PHOG_LENGTH);

  for (let patch = 0; patch < grid.rows * grid.columns; patch++) {
    addCells(patch, sums.fill(0));
    let mean = 0;
    for (let cell = 0; cell < 16; cell++) {
      const half = HALVES + (2 * (cell >> 3) + ((cell & 3) >> 1)) * ORIENTATIONS;
      for (let bin = 0; bin < ORIENTATIONS; bin++) {
        const value = sums[QUARTERS + cell * ORIENTATIONS + bin];
        sums[half + bin] += value;
        sums[bin] += value;
        mean += value / side ** 2;
      }
    }

    const values = root ? sums.map(Math.sqrt) : sums;
    const scale =
      mean < MIN_MEAN_GRADIENT ? 0 : mean / Math.hypot(mean, epsilon) / Math.hypot(...values);
    for (let d = 0; d < PHOG_LENGTH; d++) out[patch * PHOG_LENGTH + d] = values[d] * scale;
  }
}

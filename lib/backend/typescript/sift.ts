import type { Matrix } from '../../base/matrix.js';
import {
  SIFT_CELLS as CELLS,
  SIFT_LENGTH as LENGTH,
  ORIENTATIONS,
  type PatchGrid,
  type SiftOptions,
} from '../backend.js';
import { cellsOf } from './cells.js';
import { steerPatches } from './steering.js';

/** The weight of each row or column of cells: a Gaussian whose σ is 2 cells, or half the patch. */
const WINDOW = [-1.5, -0.5, 0.5, 1.5].map((cells) => Math.exp(-(cells ** 2) / 8));

/** Lowe's limit on an entry of the unit-length descriptor. */
const CLIP = 0.2;

/** A patch with a smaller squared length is blank. Normalising it would divide by zero. */
const MIN_SQUARED_LENGTH = 1e-30;

function squaredLength(values: Float32Array): number {
  let total = 0;
  for (let index = 0; index < LENGTH; index++) total += values[index] * values[index];
  return total;
}

function normalise(descriptor: Float32Array, { epsilon, root }: SiftOptions): void {
  const squared = squaredLength(descriptor);
  if (squared < MIN_SQUARED_LENGTH) {
    descriptor.fill(0);
    return;
  }
  const ceiling = CLIP * Math.sqrt(squared);
  for (let index = 0; index < LENGTH; index++) {
    const clipped = Math.min(descriptor[index], ceiling);
    descriptor[index] = root ? Math.sqrt(clipped) : clipped;
  }
  const scale = Math.sqrt(squared / (squared + epsilon ** 2) / squaredLength(descriptor));
  for (let index = 0; index < LENGTH; index++) descriptor[index] *= scale;
}

/** Writes the cells of each patch. */
function uprightPatches(layer: Matrix, grid: PatchGrid, size: number, out: Float32Array) {
  const cellAt = cellsOf(layer, size);
  for (let patch = 0, index = 0; patch < grid.rows * grid.columns; patch++) {
    const left = grid.left + (patch % grid.columns) * grid.stride;
    const top = grid.top + Math.floor(patch / grid.columns) * grid.stride;
    for (let row = 0; row < CELLS; row++) {
      for (let column = 0; column < CELLS; column++) {
        const cell = cellAt(left + column * size, top + row * size);
        for (let bin = 0; bin < ORIENTATIONS; bin++) out[index++] = cell[bin];
      }
    }
  }
}

export function sift(layer: Matrix, grid: PatchGrid, options: SiftOptions, out: Float32Array) {
  (options.isInvariant ? steerPatches : uprightPatches)(layer, grid, options.cellSize, out);
  for (let patch = 0; patch < grid.rows * grid.columns; patch++) {
    const descriptor = out.subarray(patch * LENGTH, (patch + 1) * LENGTH);
    for (let row = 0, index = 0; row < CELLS; row++) {
      for (let column = 0; column < CELLS; column++) {
        const weight = WINDOW[row] * WINDOW[column];
        for (let bin = 0; bin < ORIENTATIONS; bin++) descriptor[index++] *= weight;
      }
    }
    normalise(descriptor, options);
  }
}

// The colour descriptor: the mean brightness and chroma of each of a patch's 2 x 2 cells. Its
// pyramid has one pixel for each cell, so area averaging has done nearly all the work.

import type { PatchGrid } from '../backend/backend.js';
import type { Matrix } from '../maths/matrix.js';

export const COLOUR_CELLS = 2;
export const COLOUR_LENGTH = 3 * COLOUR_CELLS * COLOUR_CELLS;

/** Chroma is divided by the brightness plus this: shade then changes it little, nor does noise. */
const DARKNESS = 0.2;

/** A grey picture has no chroma planes. */
export function describeColours([grey, blue, red]: Matrix[], grid: PatchGrid, out: Float32Array) {
  let at = 0;
  for (let row = 0; row < grid.rows; row++) {
    for (let column = 0; column < grid.columns; column++) {
      const corner = (grid.top + row * grid.stride) * grey.cols + grid.left + column * grid.stride;
      for (let cell = 0; cell < 4; cell++) {
        const pixel = corner + (cell >> 1) * grey.cols + (cell & 1);
        const scale = 2 / (Math.abs(grey.data[pixel]) + DARKNESS);
        out[at++] = grey.data[pixel];
        out[at++] = blue ? scale * blue.data[pixel] : 0;
        out[at++] = red ? scale * red.data[pixel] : 0;
      }
    }
  }
}

/** Fades the patches whose cells differ by less than `epsilon`. */
export function colourStrengths({ data, rows }: Matrix, epsilon: number, out: Float32Array) {
  for (let row = 0; row < rows; row++) {
    let variance = 0;
    for (let at = row * COLOUR_LENGTH + 3; at < (row + 1) * COLOUR_LENGTH; at++) {
      variance += (data[at] - data[at - 3]) ** 2 / COLOUR_LENGTH;
    }
    out[row] = variance && variance / (variance + epsilon ** 2);
  }
  return out;
}

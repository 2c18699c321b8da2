// The colour descriptor: the mean brightness and chroma of each of a patch's 2 x 2 cells, or in a
// multichannel model the mean of each channel. Its pyramid has one pixel for each cell, so area
// averaging has done nearly all the work.

import type { PatchGrid } from '../../backend/backend.js';
import type { Matrix } from '../../base/matrix.js';
import { number } from '../../base/options.js';
import { defineDescriptor, epsilonSchema } from './kind.js';
import { describePyramid } from './pyramid.js';

const COLOUR_CELLS = 2;

/**
 * Chroma is divided by the brightness, to resist shading, plus this, to resist noise in the dark.
 */
const DARKNESS = 0.2;

/** Calls `visit` with the pixel of each cell of each patch, in the descriptors' order. */
function forEachCell(grid: PatchGrid, width: number, visit: (pixel: number) => void): void {
  for (let row = 0; row < grid.rows; row++) {
    for (let column = 0; column < grid.columns; column++) {
      const corner = (grid.top + row * grid.stride) * width + grid.left + column * grid.stride;
      for (let cell = 0; cell < 4; cell++) visit(corner + (cell >> 1) * width + (cell & 1));
    }
  }
}

/** A grey picture has no chroma planes. */
function describeColours([grey, blue, red]: Matrix[], grid: PatchGrid, out: Float32Array) {
  let at = 0;
  forEachCell(grid, grey.cols, (pixel) => {
    const scale = 2 / (Math.abs(grey.data[pixel]) + DARKNESS);
    out[at++] = grey.data[pixel];
    out[at++] = blue ? scale * blue.data[pixel] : 0;
    out[at++] = red ? scale * red.data[pixel] : 0;
  });
}

function describeMeans(planes: Matrix[], grid: PatchGrid, out: Float32Array) {
  let at = 0;
  forEachCell(grid, planes[0].cols, (pixel) => {
    for (const { data } of planes) out[at++] = data[pixel];
  });
}

/** Each patch's strength, from 0 to 1. It is near 0 if its cells differ by less than `epsilon`. */
function colourStrengths({ data, rows, cols }: Matrix, epsilon: number, out: Float32Array) {
  const cell = cols / COLOUR_CELLS ** 2;
  for (let row = 0; row < rows; row++) {
    let variance = 0;
    for (let at = row * cols + cell; at < (row + 1) * cols; at++) {
      variance += (data[at] - data[at - cell]) ** 2 / cols;
    }
    out[row] = variance && variance / (variance + epsilon ** 2);
  }
  return out;
}

export const colour = defineDescriptor({
  settings: {},
  // Model files call its downsampling `reduction`.
  fields: { reduction: number(1, 1024), epsilon: epsilonSchema },
  needs: 'colour',
  patch: () => COLOUR_CELLS,
  downsampling: ({ reduction }) => reduction,
  length: () => COLOUR_CELLS ** 2,
  describe(context, { channels, epsilon }, source) {
    const nodes = describePyramid(context, source, channels ? describeMeans : describeColours);
    const strengths = context.floats('strengths', nodes.values.rows);
    return { ...nodes, strengths: colourStrengths(nodes.values, epsilon, strengths) };
  },
});

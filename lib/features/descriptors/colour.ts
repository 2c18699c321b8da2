// The colour descriptor: the mean brightness and chroma of each of a patch's 2 x 2 cells, or in a
// multichannel model the mean of each channel. Its pyramid has one pixel for each cell, so area
// averaging has done nearly all the work.
//
// The invariant form does not tell the cells apart. It has the moments of each plane over them: its
// mean, its spread, and how it varies together with the next plane.

import type { PatchGrid } from '../../backend/backend.js';
import type { Matrix } from '../../base/matrix.js';
import { number } from '../../base/options.js';
import { defineDescriptor, epsilonSchema } from './kind.js';
import { describePyramid, type PatchSource } from './pyramid.js';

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

/** How many numbers the invariant form has for each plane. */
const MOMENTS = 3;

/** The variance of a blank patch: about that of rounding to 8 bits. It keeps the roots smooth. */
const MIN_VARIANCE = 1e-6;

/** The covariance of two planes over the four cells of the patch that starts at `first`. */
function covariance(data: Float32Array, first: number, planes: number, one: number, other: number) {
  let [products, ones, others] = [0, 0, 0];
  for (let at = first; at < first + 4 * planes; at += planes) {
    products += data[at + one] * data[at + other];
    ones += data[at + one];
    others += data[at + other];
  }
  return products / 4 - (ones * others) / 16;
}

/**
 * The second moments take fourth roots, which spread out their many small values. A patch's
 * strength is near 0 if its cells differ by less than `epsilon`.
 */
function writeMoments(
  { data, rows, cols }: Matrix,
  epsilon: number,
  out: Matrix,
  strengths: Float32Array,
) {
  const planes = cols / COLOUR_CELLS ** 2;
  const spreads = new Float64Array(planes);
  for (let row = 0, at = 0; row < rows; row++) {
    const first = row * cols;
    let meanVariance = 0;
    for (let plane = 0; plane < planes; plane++) {
      const variance = Math.max(covariance(data, first, planes, plane, plane), 0);
      spreads[plane] = Math.sqrt(Math.sqrt(variance + MIN_VARIANCE));
      meanVariance += variance / planes;
    }
    for (let plane = 0; plane < planes; plane++) {
      const [next, from] = [(plane + 1) % planes, first + plane];
      const spread = Math.sqrt(spreads[plane] * spreads[next]);
      out.data[at++] =
        (data[from] + data[from + planes] + data[from + 2 * planes] + data[from + 3 * planes]) / 4;
      out.data[at++] = spreads[plane];
      out.data[at++] = covariance(data, first, planes, plane, next) / (spread * spread * spread);
    }
    // Two cells' squared difference is twice the variance.
    strengths[row] = meanVariance && meanVariance / (meanVariance + epsilon ** 2 / 2);
  }
}

export const colour = defineDescriptor({
  settings: {},
  // Model files call its downsampling `reduction`.
  fields: { reduction: number(1, 1024), epsilon: epsilonSchema },
  needs: 'colour',
  patch: () => COLOUR_CELLS,
  downsampling: ({ reduction }) => reduction,
  length: ({ isInvariant }) => (isInvariant ? MOMENTS : COLOUR_CELLS ** 2),
  describe(context, { channels, epsilon, isInvariant }, source) {
    const ofCells: Partial<PatchSource> = {
      length: COLOUR_CELLS ** 2 * source.planes.length,
      allocate: (rows, cols) => context.matrix('colour cells', rows, cols),
    };
    const { grids, values: cells } = describePyramid(
      context,
      isInvariant ? { ...source, ...ofCells } : source,
      channels ? describeMeans : describeColours,
    );
    const strengths = context.floats('strengths', cells.rows);
    if (!isInvariant)
      return { grids, values: cells, strengths: colourStrengths(cells, epsilon, strengths) };
    const values = source.allocate(cells.rows, source.length);
    writeMoments(cells, epsilon, values, strengths);
    return { grids, values, strengths };
  },
});

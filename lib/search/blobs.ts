// Finds blobs: the extrema of a difference of Gaussians, over position and scale (Lowe, 2004).
// They move, turn and grow with the picture, so a copy has many of its original's.

import { type Matrix, range, rowOf } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import { gaussianWeights } from './gaussian.js';

/** Lengths are in the pixels of its octave, in which pixel i is at i. */
export interface Blob {
  octave: Matrix;
  x: number;
  y: number;
  sigma: number;
  response: number;
  /** How many stronger blobs share its octave and its cell of the grid. */
  rank: number;
}

const SCALES_PER_OCTAVE = 2;
/** The blur of an octave's image, and of its first layer. */
const SIGMA = { image: 0.5, first: 1.15 };
const MIN_SIDE = 16;

const sigmaOf = (layer: number) => SIGMA.first * Math.exp((Math.LN2 * layer) / SCALES_PER_OCTAVE);

/** The filters that make each layer from the one before. */
const STEPS = range(SCALES_PER_OCTAVE + 3).map((layer) =>
  gaussianWeights(Math.sqrt(sigmaOf(layer) ** 2 - (layer ? sigmaOf(layer - 1) : SIGMA.image) ** 2)),
);

/** As a share of the picture's range of grey. */
const MIN_RESPONSE = 0.003;
/** Past this ratio of its principal curvatures, a blob is an edge, along which it could slide. */
const MAX_ELONGATION = 10;
/** The least distance from the border, in units of σ. */
const MARGIN = 2;
/**
 * The cells along each side of the grid. Every cell gives its best blob before any gives its
 * second, so that the text of a page cannot crowd out a photograph on it.
 */
const GRID = 8;

/** Locates an extremum between the samples, by Newton's step. Undefined if it is of no use. */
function refined({ data, cols: area }: Matrix, octave: Matrix, at: number): Blob | undefined {
  const { rows, cols } = octave;
  const d = (offset: number) => data[at + offset + area] - data[at + offset];
  const value = d(0);
  const xx = d(1) + d(-1) - 2 * value;
  const yy = d(cols) + d(-cols) - 2 * value;
  const xy = (d(cols + 1) + d(-cols - 1) - d(cols - 1) - d(1 - cols)) / 4;
  const determinant = xx * yy - xy * xy;
  if (MAX_ELONGATION * (xx + yy) ** 2 >= (MAX_ELONGATION + 1) ** 2 * determinant) return undefined;

  const slopeX = (d(1) - d(-1)) / 2;
  const slopeY = (d(cols) - d(-cols)) / 2;
  const x = (at % cols) + (xy * slopeY - yy * slopeX) / determinant;
  const y = Math.floor((at % area) / cols) + (xy * slopeX - xx * slopeY) / determinant;
  const between = (d(-area) - d(area)) / (2 * (d(area) + d(-area) - 2 * value));
  const sigma = sigmaOf(Math.floor(at / area) + between);
  const isInside = Math.min(x, y, cols - 1 - x, rows - 1 - y) >= MARGIN * sigma;
  return isInside ? { octave, x, y, sigma, response: Math.abs(value), rank: 0 } : undefined;
}

/** Adds an octave's blobs to `byRank`, each in the list for its rank. */
function addRanked(blobs: Blob[], byRank: Blob[][]): void {
  const cells: Blob[][] = [];
  for (const blob of blobs) {
    const { x, y, octave } = blob;
    const cell = GRID * Math.floor((GRID * y) / octave.rows) + Math.floor((GRID * x) / octave.cols);
    cells[cell] ??= [];
    for (const rival of cells[cell]) (rival.response < blob.response ? rival : blob).rank++;
    cells[cell].push(blob);
  }
  for (const blob of blobs) {
    byRank[blob.rank] ??= [];
    byRank[blob.rank].push(blob);
  }
}

/** The best blobs of a plane whose greys span `contrast`, best first. Octaves are scratch memory. */
export function findBlobs(context: Context, plane: Matrix, contrast: number, count: number) {
  const { backend } = context;
  const byRank: Blob[][] = [];
  for (let octave = plane, index = 0; Math.min(octave.rows, octave.cols) >= MIN_SIDE; index++) {
    const { rows, cols } = octave;
    const layers = context.matrix('scale space', STEPS.length, rows * cols);
    const planes = STEPS.map((_, layer) => ({ data: rowOf(layers, layer), rows, cols }));
    for (let layer = 0; layer < STEPS.length; layer++) {
      backend.blur(layer === 0 ? octave : planes[layer - 1], STEPS[layer], planes[layer].data);
    }
    const options = { width: cols, threshold: MIN_RESPONSE * contrast, capacity: rows * cols };
    const extrema = context.integers('extrema', options.capacity);
    const blobs: Blob[] = [];
    for (let at = backend.findExtrema(layers, options, extrema) - 1; at >= 0; at--) {
      const blob = refined(layers, octave, extrema[at]);
      if (blob) blobs.push(blob);
    }
    addRanked(blobs, byRank);
    octave = context.matrix(`octave ${index + 1}`, Math.ceil(rows / 2), Math.ceil(cols / 2));
    backend.shrink(planes[0], octave);
  }
  const best: Blob[] = [];
  for (const blobs of byRank) {
    const room = count - best.length;
    if (room === 0) break;
    if (blobs.length > room) blobs.sort((a, b) => b.response - a.response).length = room;
    best.push(...blobs);
  }
  return best;
}

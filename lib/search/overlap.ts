// Lays one thumbnail over another, and measures how well their gradients correlate in each cell.

import type { Context } from '../runtime/context.js';
import type { Thumbnail } from './fingerprint.js';
import { gaussianWeights } from './gaussian.js';
import { determinantOf, inverseOf, rescaled, type Transform } from './transform.js';

/** The side of a cell, in pixels of the coarser thumbnail. */
const CELL = 4;

/** A thumbnail's own blur, and that of bilinear sampling: variances, in square pixels. */
const BLUR = { thumbnail: 1 / 3, bilinear: 1 / 6 };
/** A squared gradient that counts as none: it is about the noise of rounding and of JPEG. */
const NOISE = 8;

export interface Cell {
  column: number;
  row: number;
  /** Of the two pictures' gradients. Where only one is flat, it is near 0. */
  correlation: number;
  /** For each picture: its mean grey, and its mean squared gradient in units of the noise. */
  greys: [number, number];
  energies: [number, number];
}

/** `fine` on the grid of `coarse`, with as much blur. It is NaN where it does not reach. */
function resampled(context: Context, coarse: Thumbnail, fine: Thumbnail, transform: Transform) {
  const { xx, xy, x0, yx, yy, y0 } = transform;
  const { rows, cols } = fine;
  const sharp = context.matrix('fine thumbnail', rows, cols);
  sharp.data.set(fine.data);
  const variance = BLUR.thumbnail * (Math.abs(determinantOf(transform)) - 1) - BLUR.bilinear;
  const source = context.floats('blurred thumbnail', rows * cols);
  context.backend.blur(sharp, gaussianWeights(Math.sqrt(Math.max(variance, 0))), source);

  // Near the border of `fine`, whatever surrounds it in `coarse` has bled in.
  const margin = Math.max(Math.hypot(xx, yx) - 0.5, 0);
  const out = context.floats('resampled thumbnail', coarse.data.length);
  for (let row = 0, at = 0; row < coarse.rows; row++) {
    let x = xx * 0.5 + xy * (row + 0.5) + x0 - 0.5;
    let y = yx * 0.5 + yy * (row + 0.5) + y0 - 0.5;
    for (let col = 0; col < coarse.cols; col++, at++, x += xx, y += yx) {
      if (!(x >= margin && y >= margin && x < cols - 1 - margin && y < rows - 1 - margin)) {
        out[at] = Number.NaN;
        continue;
      }
      const left = x | 0;
      const top = y | 0;
      const from = top * cols + left;
      const upper = source[from] + (x - left) * (source[from + 1] - source[from]);
      const lower =
        source[from + cols] + (x - left) * (source[from + cols + 1] - source[from + cols]);
      out[at] = upper + (y - top) * (lower - upper);
    }
  }
  return out;
}

/** The cells of `coarse` that lie mostly in `fine`. `transform` maps its pixels to those of `fine`. */
function cellsOfCoarse(context: Context, coarse: Thumbnail, fine: Thumbnail, transform: Transform) {
  const { data: a, rows, cols } = coarse;
  const b = resampled(context, coarse, fine, transform);
  const cells: Cell[] = [];
  for (let top = 1; top < rows - 2; top += CELL) {
    for (let left = 1; left < cols - 2; left += CELL) {
      let count = 0,
        greyA = 0,
        greyB = 0,
        squareA = 0,
        squareB = 0,
        product = 0;
      const right = Math.min(left + CELL, cols - 2);
      for (let y = top; y < Math.min(top + CELL, rows - 2); y++) {
        for (let at = y * cols + left; at < y * cols + right; at++) {
          // Roberts's cross.
          const firstB = b[at + cols + 1] - b[at];
          const secondB = b[at + cols] - b[at + 1];
          if (Number.isNaN(firstB + secondB)) continue;
          const firstA = a[at + cols + 1] - a[at];
          const secondA = a[at + cols] - a[at + 1];
          count++;
          greyA += a[at];
          greyB += b[at];
          squareA += firstA * firstA + secondA * secondA;
          squareB += firstB * firstB + secondB * secondB;
          product += firstA * firstB + secondA * secondB;
        }
      }
      if (2 * count < CELL * CELL) continue;
      const noise = NOISE * count;
      // Noise excuses some disagreement, the more so the fainter the clearer of the two is.
      const slack = noise / Math.max(squareA, squareB, noise);
      cells.push({
        column: (left - 1) / CELL,
        row: (top - 1) / CELL,
        correlation: (product / (Math.sqrt(squareA * squareB) || 1) + slack) / (1 + slack),
        greys: [greyA / count, greyB / count],
        energies: [squareA / noise, squareB / noise],
      });
    }
  }
  return cells;
}

/** The cells in which two pictures overlap. `transform` is between their unit squares. */
export function cellsOf(context: Context, a: Thumbnail, b: Thumbnail, transform: Transform) {
  const inPixels = rescaled(transform, [a.cols, a.rows], [b.cols, b.rows]);
  if (Math.abs(determinantOf(inPixels)) >= 1) return cellsOfCoarse(context, a, b, inPixels);
  const cells = cellsOfCoarse(context, b, a, inverseOf(inPixels));
  for (const { greys, energies } of cells) {
    greys.reverse();
    energies.reverse();
  }
  return cells;
}

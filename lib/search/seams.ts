// Tells a picture that was pasted into another from one that was cut out of it.

import { range } from '../base/matrix.js';
import type { Thumbnail } from './fingerprint.js';
import { inverseOf, isInSquare, mapX, mapY, rescaled, type Transform } from './transform.js';

const POINTS_PER_SIDE = 32;
/** The length of a step across a border, in pixels. Steps beside it are its rivals. */
const STEP = 1.5;
/** Greys that differ by no more than this count as equal. */
const TOLERANCE = 1;
/**
 * The share of a border's points at which its step must beat the rivals. By chance it does at
 * about 0.3. Each other sign that the inner picture came first, or last, moves the bar.
 */
const MIN_SEAM_SHARE = { usual: 0.5, perSign: 0.09 };

/** Each side of the unit square: its start, its direction, and the direction inwards. */
const SIDES = [
  [0, 0, 1, 0, 0, 1],
  [0, 1, 1, 0, 0, -1],
  [0, 0, 0, 1, 1, 0],
  [1, 0, 0, 1, -1, 0],
];

/** Bilinear, and NaN outside. */
function greyAt({ data, rows, cols }: Thumbnail, x: number, y: number): number {
  if (!(x >= 0.5 && y >= 0.5 && x < cols - 0.5 && y < rows - 0.5)) return Number.NaN;
  const left = Math.floor(x - 0.5);
  const top = Math.floor(y - 0.5);
  const along = (at: number) => data[at] + (x - 0.5 - left) * (data[at + 1] - data[at]);
  const upper = along(top * cols + left);
  return upper + (y - 0.5 - top) * (along((top + 1) * cols + left) - upper);
}

/** Where the six samples lie that make five steps, in pixels inwards from the border. */
const DEPTHS = range(6).map((sample) => STEP * (sample - 2.5));

function seamShareOf(outer: Thumbnail, transform: Transform): number {
  const place = rescaled(transform, [1, 1], [outer.cols, outer.rows]);
  let [points, seams] = [0, 0];
  for (const [startX, startY, across, down, inX, inY] of SIDES) {
    const normalX = mapX(place, inX, inY) - place.x0;
    const normalY = mapY(place, inX, inY) - place.y0;
    const length = Math.hypot(normalX, normalY);
    for (let along = 0.5 / POINTS_PER_SIDE; along < 1; along += 1 / POINTS_PER_SIDE) {
      const x = mapX(place, startX + along * across, startY + along * down);
      const y = mapY(place, startX + along * across, startY + along * down);
      const greys = DEPTHS.map((by) =>
        greyAt(outer, x + (by * normalX) / length, y + (by * normalY) / length),
      );
      const step = (index: number) => Math.abs(greys[index + 1] - greys[index]);
      // One of the two steps outside may be the far edge of a gutter, or lie past the picture.
      const rival = Math.max(Math.min(step(0), step(1)) || 0, step(3), step(4));
      if (!(Math.max(step(2), rival) > TOLERANCE)) continue;
      points++;
      if (step(2) > rival) seams++;
    }
  }
  return seams / Math.max(points, POINTS_PER_SIDE / 2);
}

/** Whether nearly all that surrounds the inner picture is one grey. */
function isPadding({ data, rows, cols }: Thumbnail, transform: Transform): boolean {
  const back = rescaled(inverseOf(transform), [cols, rows], [1, 1]);
  const greys: number[] = [];
  for (let row = 0; row < rows; row += 2) {
    for (let col = 0; col < cols; col += 2) {
      if (!isInSquare(back, col + 0.5, row + 0.5)) greys.push(data[row * cols + col]);
    }
  }
  const sorted = Uint8Array.from(greys).sort();
  const tail = Math.floor(sorted.length / 10);
  return sorted[sorted.length - 1 - tail] - sorted[tail] <= TOLERANCE;
}

/**
 * `transform` takes the inner picture's unit square into the outer one's. `signs` counts the other
 * reasons to think that the inner picture came first, less those against.
 */
export const isPasted = (outer: Thumbnail, transform: Transform, signs: number) =>
  seamShareOf(outer, transform) >= MIN_SEAM_SHARE.usual - signs * MIN_SEAM_SHARE.perSign ||
  isPadding(outer, transform);

// Tells a picture that was pasted into another from one that was cut out of it.

import type { Thumbnail } from './fingerprint.js';
import { P } from './tune.js';
import { inverseOf, isInSquare, mapX, mapY, rescaled, type Transform } from './transform.js';

const POINTS_PER_SIDE = 16;
/** In pixels: half the length of a step, and how far to each side of a border its rivals lie. */
const [REACH, OFFSET] = [P('REACH', 0.75), P('OFFSET', 1.5)];
/** Greys that differ by no more than this count as equal. */
const TOLERANCE = 3;
/** By chance, the step across a border is the largest of three at a third of its points. */
const MIN_SEAM_SHARE = P('SEAM', 0.55);

/** Each side of the unit square: its start and its direction. */
const SIDES = [
  [0, 0, 1, 0],
  [0, 1, 1, 0],
  [0, 0, 0, 1],
  [1, 0, 0, 1],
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

function hasSeam(outer: Thumbnail, transform: Transform): boolean {
  const place = rescaled(transform, [1, 1], [outer.cols, outer.rows]);
  let [points, seams] = [0, 0];
  for (const [startX, startY, across, down] of SIDES) {
    const [normalX, normalY] = across ? [place.xy, place.yy] : [place.xx, place.yx];
    const length = Math.hypot(normalX, normalY);
    for (let along = 0.5 / POINTS_PER_SIDE; along < 1; along += 1 / POINTS_PER_SIDE) {
      const x = mapX(place, startX + along * across, startY + along * down);
      const y = mapY(place, startX + along * across, startY + along * down);
      const grey = (by: number) => greyAt(outer, x + (by * normalX) / length, y + (by * normalY) / length);
      const step = (at: number) => Math.abs(grey(at + REACH) - grey(at - REACH));
      const [own, rival] = [step(0), Math.max(step(-OFFSET), step(OFFSET))];
      if (!(Math.max(own, rival) > TOLERANCE)) continue;
      points++;
      if (own > rival) seams++;
    }
  }
  return points >= POINTS_PER_SIDE / 2 && seams >= MIN_SEAM_SHARE * points;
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
  return sorted[sorted.length - 1 - tail] - sorted[tail] <= 1;
}

/** `transform` takes the inner picture's unit square into the outer one's. */
export const isPasted = (outer: Thumbnail, transform: Transform) =>
  hasSeam(outer, transform) || isPadding(outer, transform);

// Finds the picture inside plain borders of any colour: padding, letterboxes, a studio's backdrop.

import type { Matrix } from '../base/matrix.js';
import type { Size } from './pixels.js';

export interface Rectangle extends Size {
  left: number;
  top: number;
}

/**
 * How far a plain line's pixels may be from its mean, with white at 1. It allows for JPEG ringing.
 */
const PLAIN = { onAverage: 0.012, atMost: 0.15 };

function isPlain(data: Float32Array, start: number, step: number, count: number): boolean {
  const end = start + step * count;
  let mean = 0;
  for (let at = start; at < end; at += step) mean += data[at] / count;
  let total = 0;
  for (let at = start; at < end; at += step) {
    const gap = Math.abs(data[at] - mean);
    if (gap > PLAIN.atMost) return false;
    total += gap;
  }
  return total <= PLAIN.onAverage * count;
}

/** Takes plain lines off every side in turn, but leaves at least `minSide` pixels each way. */
export function withoutBorders({ data, rows, cols }: Matrix, minSide: number): Rectangle {
  let [left, top, width, height] = [0, 0, cols, rows];
  const isPlainRow = (y: number) => height > minSide && isPlain(data, y * cols + left, 1, width);
  const isPlainColumn = (x: number) =>
    width > minSide && isPlain(data, top * cols + x, cols, height);
  for (let before = 0; before !== width + height;) {
    before = width + height;
    for (; isPlainRow(top); height--) top++;
    while (isPlainRow(top + height - 1)) height--;
    for (; isPlainColumn(left); width--) left++;
    while (isPlainColumn(left + width - 1)) width--;
  }
  // A picture that is faint all over has no borders.
  const isAllPlain = Math.max(width, height) <= minSide;
  return isAllPlain ? { left: 0, top: 0, width: cols, height: rows } : { left, top, width, height };
}

/** Moves a rectangle of a plane to the start of the plane's own memory. */
export function cutOut({ data, cols }: Matrix, { left, top, width, height }: Rectangle): Matrix {
  for (let row = 0; row < height; row++) {
    const start = (top + row) * cols + left;
    data.copyWithin(row * width, start, start + width);
  }
  return { data: data.subarray(0, width * height), rows: height, cols: width };
}

// Inpaints missing pixels by push-pull interpolation (Gortler et al., 1996), which adds no edges,
// almost no texture, and no value outside the image's range.

import { type Matrix, zeros } from '../base/matrix.js';
import type { Raster } from './pixels.js';

/** The mean of each 2x2 block, ignoring NaNs. It is NaN only where all four are. */
function halved({ data, rows, cols }: Matrix): Matrix {
  const half = zeros(Math.ceil(rows / 2), Math.ceil(cols / 2));
  const counts = new Uint8Array(half.data.length);
  for (let y = 0, at = 0; y < rows; y++) {
    for (let x = 0; x < cols; x++, at++) {
      if (Number.isNaN(data[at])) continue;
      half.data[(y >> 1) * half.cols + (x >> 1)] += data[at];
      counts[(y >> 1) * half.cols + (x >> 1)]++;
    }
  }
  for (let at = 0; at < counts.length; at++) half.data[at] /= counts[at];
  return half;
}

/**
 * Fills the half-size plane recursively, and then replaces each NaN by bilinear upsampling of it.
 */
function interpolate(plane: Matrix): void {
  const { data, rows, cols } = plane;
  if (!data.some(Number.isNaN)) return;
  if (data.length === 1) return void data.fill(0);
  const half = halved(plane);
  interpolate(half);
  // A pixel lies a quarter of the way from its own block's centre to the next one's.
  const next = (pixel: number, count: number) =>
    Math.max(0, Math.min((pixel >> 1) + (pixel & 1 ? 1 : -1), count - 1));
  for (let y = 0, at = 0; y < rows; y++) {
    const [near, far] = [(y >> 1) * half.cols, next(y, half.rows) * half.cols];
    const column = (x: number) => 0.75 * half.data[near + x] + 0.25 * half.data[far + x];
    for (let x = 0; x < cols; x++, at++) {
      if (Number.isNaN(data[at]))
        data[at] = 0.75 * column(x >> 1) + 0.25 * column(next(x, half.cols));
    }
  }
}

/** Inpaints one channel in place. `isHole` takes an index into the raster's `data`. */
function fillChannel(raster: Raster, channel: number, isHole: (at: number) => boolean): void {
  const { data, width, height, channels } = raster;
  let first = channel;
  while (first < data.length && !isHole(first)) first += channels;
  if (first >= data.length) return;
  const plane = zeros(height, width);
  for (let pixel = 0, at = channel; at < data.length; at += channels) {
    plane.data[pixel++] = isHole(at) ? Number.NaN : data[at];
  }
  interpolate(plane);
  const rounding = data instanceof Float32Array ? 0 : 0.5;
  for (let pixel = 0, at = channel; at < data.length; at += channels) {
    data[at] = plane.data[pixel++] + rounding;
  }
}

/**
 * Larger floats count as missing: programs use the extremes as no-data markers, often undeclared.
 */
const MAX_MEASURED = 1e30;

const isMissing = (sample: number, marker: number) =>
  sample === marker || !(Math.abs(sample) < MAX_MEASURED);

/** Whether any sample is NaN, infinite or equal to a file's marker. */
export function hasMarked({ data }: Raster, marker: number): boolean {
  if (Number.isNaN(marker) && !(data instanceof Float32Array)) return false;
  for (let at = 0; at < data.length; at++) if (isMissing(data[at], marker)) return true;
  return false;
}

/** Inpaints those samples. In the alpha channel, only values that are not finite are missing. */
export function fillMarked(raster: Raster, marker: number, alphaAt: number): void {
  const { data, channels } = raster;
  const stored = Math.fround(marker);
  if (!hasMarked(raster, stored)) return;
  const isMarked = (at: number) => isMissing(data[at], stored);
  const isNotFinite = (at: number) => !Number.isFinite(data[at]);
  for (let channel = 0; channel < channels; channel++) {
    fillChannel(raster, channel, channel === alphaAt ? isNotFinite : isMarked);
  }
}

/** Fills the pixels whose last channel, their alpha, is zero. */
export function fillTransparent(raster: Raster): void {
  const { data, channels } = raster;
  for (let channel = 0; channel < channels - 1; channel++) {
    fillChannel(raster, channel, (at) => data[at - channel + channels - 1] === 0);
  }
}

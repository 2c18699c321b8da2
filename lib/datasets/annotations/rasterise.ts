// Turns an outline into horizontal runs of pixels. A polygon covers the pixels whose centres it
// holds, by the even-odd rule.

import { clamp } from '../../base/matrix.js';
import type { Outline, Polygon, RunLengths } from '../../images/example.js';
import type { Size } from '../../images/pixels.js';
import { forEachColumnRun, isPolygon } from './outlines.js';

/** Pixels of one row. `end` is exclusive. */
export interface PixelRun {
  y: number;
  start: number;
  end: number;
}

export const areaOfRuns = (runs: PixelRun[]) =>
  runs.reduce((area, { start, end }) => area + end - start, 0);

/** Of `count` pixels, the first whose centre is at or after a coordinate. */
export const pixelFrom = (coordinate: number, count: number) =>
  clamp(Math.ceil(coordinate - 0.5), 0, count);

function runsOfPolygon(polygon: Polygon, { width, height }: Size): PixelRun[] {
  // Each crossing of a side and a row is one number, so that one sort orders them by row and column.
  const stride = width + 1;
  const crossings: number[] = [];
  for (let at = 0, before = polygon.length - 2; at < polygon.length; before = at, at += 2) {
    const [upper, lower] = polygon[at + 1] < polygon[before + 1] ? [at, before] : [before, at];
    const [left, top, bottom] = [polygon[upper], polygon[upper + 1], polygon[lower + 1]];
    const slope = (polygon[lower] - left) / (bottom - top);
    for (let y = pixelFrom(top, height), end = pixelFrom(bottom, height); y < end; y++) {
      crossings.push(y * stride + pixelFrom(left + (y + 0.5 - top) * slope, width));
    }
  }
  const sorted = new Float64Array(crossings).sort();
  const runs: PixelRun[] = [];
  for (let at = 0; at < sorted.length; at += 2) {
    const y = Math.floor(sorted[at] / stride);
    const [start, end] = [sorted[at] - y * stride, sorted[at + 1] - y * stride];
    if (start < end) runs.push({ y, start, end });
  }
  return runs;
}

function runsOfMask(mask: RunLengths, { width, height }: Size): PixelRun[] {
  const runs: PixelRun[] = [];
  const lastOfRow = new Array<PixelRun | undefined>(height);
  forEachColumnRun(mask, (x, top, bottom) => {
    if (x < 0 || x >= width) return;
    for (let y = Math.max(top, 0); y < Math.min(bottom, height); y++) {
      let run = lastOfRow[y];
      if (run?.end !== x) {
        run = lastOfRow[y] = { y, start: x, end: x };
        runs.push(run);
      }
      run.end++;
    }
  });
  return runs;
}

/** The outline's pixels within an image, each once, in reading order. */
export function rasterise(outline: Outline, image: Size): PixelRun[] {
  const runs = outline
    .flatMap((part) => (isPolygon(part) ? runsOfPolygon(part, image) : runsOfMask(part, image)))
    .sort((a, b) => a.y - b.y || a.start - b.start);
  const merged: PixelRun[] = [];
  for (const run of runs) {
    const last = merged.at(-1);
    if (last?.y === run.y && run.start <= last.end) last.end = Math.max(last.end, run.end);
    else merged.push(run);
  }
  return merged;
}

// From a prediction's maps to a class for each pixel.

import type { Size } from '../images/pixels.js';
import { type Located, pixelsOf, resampleMap, type ScoreMap } from './maps.js';

export interface Maps extends Size {
  /** In the order of the classes. */
  maps: ScoreMap[];
  /** What a class's value must exceed. If absent, the values are probabilities, and it must beat the background's. */
  threshold?: number;
}

/** Undefined unless the prediction has a map for each class. */
export function mapsIn(
  classes: readonly string[],
  prediction?: Partial<Located> & { threshold?: number },
): Maps | undefined {
  const { width, height, threshold } = prediction ?? {};
  const maps = classes.map((label) => prediction?.maps?.[label]);
  if (!width || !height || maps.length === 0 || !maps.every((map) => map !== undefined))
    return undefined;
  return { width, height, maps, threshold };
}

/** Yields each line of pixels: the likeliest class of each, counted from 1 or 0 for none, and its value. */
export function* labelledLines({ maps, threshold, ...size }: Maps) {
  const resampled = maps.map((map) => resampleMap(map, pixelsOf(size)));
  const labels = new Int32Array(size.width);
  const values = new Float32Array(size.width);
  for (let y = 0; y < size.height; y++) {
    const lines: Float32Array[] = resampled.map((map) => map.next().value);
    for (let x = 0; x < size.width; x++) {
      let best = 0;
      let background = 1;
      for (let index = 0; index < lines.length; index++) {
        background -= lines[index][x];
        if (lines[index][x] > lines[best][x]) best = index;
      }
      values[x] = lines[best][x];
      labels[x] = values[x] > (threshold ?? background) ? best + 1 : 0;
    }
    yield { labels, values };
  }
}

/** A byte for each pixel, line after line: 0 for the background, or i for the class of `maps[i - 1]`. */
export function maskOf(maps: Maps): Uint8Array {
  const mask = new Uint8Array(maps.width * maps.height);
  let y = 0;
  for (const { labels } of labelledLines(maps)) mask.set(labels, maps.width * y++);
  return mask;
}

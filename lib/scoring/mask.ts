// From a prediction's maps to a class for each pixel.

import { types } from 'node:util';
import type { Size } from '../images/pixels.js';
import { type Located, pixelsOf, resampleMap, type ScoreMap } from './maps.js';

export interface Maps extends Size {
  classes: number;
  /** In the order of the classes. There are none beside a `labelMap`. */
  maps: ScoreMap[];
  /** What a class's value must exceed. If absent, the values are probabilities, and it must beat the background's. */
  threshold?: number;
  /** Each pixel's class, from a task that gives it directly. */
  labelMap?: Uint8Array;
}

/** Undefined unless the prediction has a label for each pixel, or a map for each class. */
export function mapsIn(
  labels: readonly string[],
  prediction?: Partial<Located & Pick<Maps, 'threshold' | 'labelMap'>>,
): Maps | undefined {
  const { width, height, threshold, labelMap } = prediction ?? {};
  const classes = labels.length;
  if (!width || !height || classes === 0) return undefined;
  if (types.isUint8Array(labelMap) && labelMap.length === width * height)
    return { width, height, classes, maps: [], labelMap };
  const maps = labels.map((label) => prediction?.maps?.[label]);
  return maps.every((map) => map !== undefined)
    ? { width, height, classes, maps, threshold }
    : undefined;
}

/** Yields each line of pixels: the likeliest class of each, counted from 1 or 0 for none, and its value. */
export function* labelledLines({ maps, threshold, labelMap, ...size }: Maps) {
  if (labelMap) {
    const values = new Float32Array(size.width).fill(1);
    for (let at = 0; at < labelMap.length; at += size.width)
      yield { labels: labelMap.subarray(at, at + size.width), values };
    return;
  }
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

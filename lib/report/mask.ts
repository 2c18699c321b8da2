// From a prediction's maps to a class for each pixel, and to an indexed PNG of those.

import { HyperfeaturesError, invalid } from '../base/errors.js';
import { range } from '../base/matrix.js';
import type { ImageLimits } from '../images/limits.js';
import type { Size } from '../images/pixels.js';
import type { Prediction } from '../model/tasks.js';
import { defineOperation } from '../runtime/operation.js';
import { pixelsOf, resampleMap, type ScoreMap } from '../scoring/maps.js';
import { colourOf, rgbOf } from './colours.js';

export interface Maps extends Size {
  /** In the order of the classes. */
  maps: ScoreMap[];
  /** What a class's value must exceed. If absent, the values are probabilities, and it must beat the background's. */
  threshold?: number;
}

/** Undefined unless the prediction has a map for each class. */
export function mapsIn(classes: readonly string[], prediction?: Prediction): Maps | undefined {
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

/** A PNG's palette has 256 entries, and one is the background's. */
const MAX_CLASSES = 255;

export function checkedMaps(
  classes: readonly string[],
  prediction: Prediction,
  { maxPixels }: ImageLimits,
): Maps {
  if (classes.length > MAX_CLASSES) {
    throw new HyperfeaturesError(
      'WRONG_TASK',
      `A mask holds ${MAX_CLASSES} classes, and this model has ${classes.length}`,
    );
  }
  const maps = mapsIn(classes, prediction);
  if (maps && maps.width * maps.height <= maxPixels) return maps;
  throw invalid('the prediction', "one of this model's, with its maps", prediction, 'INVALID_DATA');
}

export const drawMask = defineOperation(import.meta.url, 'mask', async (_, maps: Maps) => {
  const { encode } = await import('fast-png');
  const { width, height } = maps;
  const data = new Uint8Array(width * height);
  let y = 0;
  for (const { labels } of labelledLines(maps)) data.set(labels, width * y++);
  const palette = [[0, 0, 0], ...range(maps.maps.length).map((index) => rgbOf(colourOf(index)))];
  return encode({ width, height, data, depth: 8, channels: 1, palette });
});

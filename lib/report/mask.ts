// A prediction's mask, as an indexed PNG.

import { HyperfeaturesError, invalid } from '../base/errors.js';
import { range } from '../base/matrix.js';
import type { ImageLimits } from '../images/limits.js';
import type { Prediction } from '../model/tasks.js';
import { defineOperation } from '../runtime/operation.js';
import { type Maps, mapsIn, maskOf } from '../scoring/mask.js';
import { colourOf, rgbOf } from './colours.js';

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
  const palette = [[0, 0, 0], ...range(maps.classes).map((index) => rgbOf(colourOf(index)))];
  return encode({ width, height, data: maskOf(maps), depth: 8, channels: 1, palette });
});

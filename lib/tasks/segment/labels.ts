// Reads a training or test image's label map, and draws pixels from it.

import type { Random } from '../../base/random.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { labelMapOf, VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import type { MaskScheme } from '../../datasets/annotations/mask.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Sample } from '../../images/operations.js';
import type { Size } from '../../images/pixels.js';
import { defineOperation } from '../../runtime/operation.js';

/** How annotations become label maps. */
export interface PixelLabelling {
  masks: MaskScheme;
  classes: string[];
}

/** `size` is that of a scaled-down copy. */
export async function readLabels(
  sample: Sample,
  { masks, classes, limits }: PixelLabelling & { limits: ImageLimits },
  original: Size,
  size = original,
): Promise<Uint8Array> {
  return labelMapOf(
    await readGroundTruth(sample, original, masks, limits),
    classes,
    original,
    size,
  );
}

/** How many pixels have each value. */
export function countValues(labels: Uint8Array): Float64Array {
  const counts = new Float64Array(VOID_PIXEL + 1);
  for (let at = 0; at < labels.length; at++) counts[labels[at]]++;
  return counts;
}

/** The same on the pool, for the millions of pixels in a set of crops. */
export const countCropValues = defineOperation(import.meta.url, 'count', (_, labels: Uint8Array) =>
  countValues(labels),
);

/**
 * A systematic sample of each value's pixels, in the order of their indices. `quotaOf` says how many
 * a value gets, given how many it has. Beyond that number, pixels are repeated.
 */
export function drawPixels(
  labels: Uint8Array,
  quotaOf: (value: number, count: number) => number,
  random: Random,
): Int32Array {
  const counts = countValues(labels);
  const quotas = counts.map((count, value) => quotaOf(value, count));
  const gaps = counts.map((count, value) => count / quotas[value]);
  // Each draw is at a random rank within its own stretch of the value's pixels.
  const next = gaps.map((gap) => gap * random.next());
  const [seen, drawn] = [new Float64Array(counts.length), new Float64Array(counts.length)];
  const pixels: number[] = [];
  for (let at = 0; at < labels.length; at++) {
    const value = labels[at];
    for (seen[value]++; next[value] < seen[value] && drawn[value] < quotas[value];) {
      pixels.push(at);
      next[value] = gaps[value] * (++drawn[value] + random.next());
    }
  }
  return Int32Array.from(pixels);
}

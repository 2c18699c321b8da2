// Ground truth as a class for each pixel.

import type { Size } from '../../images/pixels.js';
import type { GroundTruth } from './ground-truth.js';
import { isVoid } from './labels.js';
import { pixelFrom } from './rasterise.js';

/** The value of a pixel that has no label. So a label map holds at most 254 classes. */
export const VOID_PIXEL = 255;

/**
 * A byte for each pixel, line after line: 0 for the background, i for `classes[i - 1]`, or
 * {@link VOID_PIXEL}. Any other label counts as background. `size` is that of a scaled-down copy.
 */
export function labelMapOf(
  truth: GroundTruth,
  classes: readonly string[],
  original: Size,
  { width, height }: Size = original,
): Uint8Array {
  const values = new Map<string, number>();
  const valueOfLabel = (label: string) => (isVoid(label) ? VOID_PIXEL : classes.indexOf(label) + 1);
  const [across, down] = [original.width / width, original.height / height];
  const map = new Uint8Array(width * height);
  for (let y = 0; y < height; y++) {
    const line = map.subarray(y * width, (y + 1) * width);
    for (const { label, xmin, xmax } of truth.spansAt((y + 0.5) * down).reverse()) {
      const value = values.getOrInsertComputed(label, valueOfLabel);
      line.fill(value, pixelFrom(xmin / across, width), pixelFrom(xmax / across, width));
    }
  }
  return map;
}

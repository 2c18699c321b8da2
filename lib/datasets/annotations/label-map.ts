// Ground truth as a class for each pixel.

import type { Size } from '../../images/pixels.js';
import type { GroundTruth } from './ground-truth.js';
import { isVoid } from './labels.js';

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
  const valueOfLabel = (label?: string) =>
    label === undefined ? 0 : isVoid(label) ? VOID_PIXEL : classes.indexOf(label) + 1;
  const [across, down] = [original.width / width, original.height / height];
  const map = new Uint8Array(width * height);
  let [previous, value]: [string | undefined, number] = [undefined, 0];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const label = truth.labelAt((x + 0.5) * across, (y + 0.5) * down);
      if (label !== previous) [previous, value] = [label, valueOfLabel(label)];
      map[y * width + x] = value;
    }
  }
  return map;
}

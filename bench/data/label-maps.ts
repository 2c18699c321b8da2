// Images with a label for each pixel, in the one form that both the engine and its peer are given.

import { type Example, listImages, type PaletteEntry } from 'hyperfeatures';
import { readGroundTruth } from '../../dist/datasets/annotations/ground-truth.js';
import { labelMapOf, VOID_PIXEL } from '../../dist/datasets/annotations/label-map.js';
import { maskSchemeFor } from '../../dist/datasets/examples.js';
import { openImage } from '../../dist/images/decode.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { Run } from '../../dist/images/run.js';
import { Job } from '../../dist/runtime/job.js';

/** A mask's value is 0 for the background, i for `classes[i - 1]`, or 255 for void. */
export interface Labelled {
  image: string;
  mask: { data: Uint8Array; width: number; height: number; channels: 1 };
}

export const paletteOf = (classes: string[]): PaletteEntry[] => [
  ...classes.map((label, index) => ({ label, index: index + 1 })),
  { label: 'void', index: VOID_PIXEL },
];

/** Reads the masks of a list as the engine does. */
export async function readLabelMaps(
  list: string,
  classes: string[],
  palette?: string,
): Promise<Labelled[]> {
  const examples: Example[] = await Array.fromAsync(listImages(list));
  const masks = await maskSchemeFor(new Run(Job.start({}), DEFAULT_LIMITS), examples, { palette });
  return Array.fromAsync(examples, async (example) => {
    const { image, mask } = example as { image: string; mask?: string };
    const { width, height } = await openImage(image, DEFAULT_LIMITS);
    const size = { width, height };
    const truth = await readGroundTruth({ image, mask, index: 0 }, size, masks, DEFAULT_LIMITS);
    return {
      image,
      mask: { data: labelMapOf(truth, classes, size), ...size, channels: 1 as const },
    };
  });
}

// Collects the examples for training and evaluation, which hold on to them.

import { types } from 'node:util';
import { z } from 'zod';
import { flag } from '../base/options.js';
import type { Example } from '../images/example.js';
import { isFeatureMaps } from '../images/feature-maps.js';
import type { ImageInput } from '../images/pixels.js';
import type { Run } from '../images/run.js';
import type { MaskOptions, MaskScheme } from './annotations/mask.js';
import { type PaletteEntry, paletteSchema, readPalette } from './annotations/palette.js';
import { type Inputs, listImages } from './inputs.js';

export interface AnnotationOptions {
  /**
   * Annotations kept apart from the images: a CSV, a COCO file, a YOLO `data.yaml`, or a folder of
   * masks or of VOC, LabelMe or YOLO files.
   */
  annotations?: string;
  /** What the colours of masks mean: a CSV's path, or its entries. */
  palette?: string | PaletteEntry[];
  /** Whether each value of a mask is one object, and not a class. */
  instances?: boolean;
}

export const annotationShape = {
  annotations: z.string('a path').optional(),
  palette: z
    .union([z.string(), paletteSchema], 'a path, or a list of { label, colour }')
    .optional(),
  instances: flag().optional(),
};

/** Copies an in-memory image. An invalid one passes through, and is reported when it is used. */
function kept(image: ImageInput): ImageInput {
  if (types.isUint8Array(image)) return new Uint8Array(image);
  if (isFeatureMaps(image)) return structuredClone(image);
  if (typeof image !== 'object' || !image || !('data' in image) || !types.isTypedArray(image.data))
    return image;
  const { data, width, height, channels } = image;
  return {
    data: Buffer.isBuffer(data) ? new Uint8Array(data) : data.slice(),
    width,
    height,
    channels,
  };
}

/** A generator may fill one buffer again and again, so its images are copied. An array's are not. */
export async function* examplesOf(inputs: Inputs): AsyncGenerator<Example> {
  for await (const example of listImages(inputs)) {
    const { image, mask } = example;
    yield Array.isArray(inputs)
      ? example
      : { ...example, image: kept(image), mask: mask && kept(mask) };
  }
}

export const collect = (inputs: Inputs) => Array.fromAsync(examplesOf(inputs));

export async function annotatedExamples(inputs: Inputs, { annotations }: AnnotationOptions) {
  const { withAnnotations } = await import('./annotations/attach.js');
  return withAnnotations(await collect(inputs), annotations);
}

/** How to read the examples' masks. The options replace what a model has `stored`. */
export async function maskSchemeFor(
  run: Run,
  examples: Example[],
  options: AnnotationOptions & { classes?: string[] },
  stored: MaskOptions = {},
): Promise<MaskScheme> {
  const { palette = stored.palette, instances = stored.instances, classes } = options;
  const entries = typeof palette === 'string' ? await readPalette(palette) : palette;
  const { surveyMasks } = await import('./annotations/survey.js');
  return surveyMasks(run, examples, { palette: entries, instances }, classes);
}

// What a segmentation model holds, and what its file must be so that no kernel can fail on it.

import { z } from 'zod';
import type { Affine, Convolution } from '../../backend/backend.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import type { MaskOptions } from '../../datasets/annotations/mask.js';
import { preparationSchema } from '../../features/schema.js';
import { affine, layers } from '../../formats/tensors.js';
import { perceptronShapes } from '../../learn/network/network.js';
import { haveShapes } from '../../learn/network/parameters.js';
import { unetShapes } from '../../learn/network/unet.js';
import { localiserFields } from '../shared/localiser.js';
import { contextLength, patchLengths } from './context.js';
import { BLOCK, INPUTS_PER_CHANNEL, type Reading } from './input.js';

/** A label map has a byte for each pixel, and two of its values are no class. */
export const MAX_CLASSES = VOID_PIXEL - 1;

/** What is known before the networks are trained. */
export interface Features extends Reading {
  /** The words of each stream of the context. */
  vocabularies: Affine[];
}

/** A pixel's log-odds of each class against the background is the sum of two networks' outputs. */
export interface Segmenter extends Features, MaskOptions {
  classes: string[];
  /** A U-Net on the pixels. */
  detail: Convolution[];
  /** A perceptron on each bin's context. */
  context: Convolution[];
  /** The least score of a detection. */
  threshold: number;
}

const HIDDEN_UNITS = 32;

export function shapesOf({ channels, vocabularies }: Features, classes: number) {
  const inputs = contextLength(vocabularies);
  return {
    detail: unetShapes(channels.length * INPUTS_PER_CHANNEL, BLOCK * BLOCK * classes),
    context: perceptronShapes(inputs, HIDDEN_UNITS, classes),
  };
}

const positive = z.number().positive();

export const segmenterFields = {
  preparation: preparationSchema.refine(({ needs, trims }) => needs !== 'maps' && !trims),
  channels: z.array(z.object({ mean: z.number(), variance: positive, contrast: positive })).min(1),
  isInvariant: z.boolean().optional(),
  vocabularies: z.array(affine),
  classes: z.array(z.string()).min(1).max(MAX_CLASSES),
  detail: layers,
  context: layers,
  threshold: z.number().min(0),
  palette: localiserFields.palette,
  instances: localiserFields.instances,
};

export function isConsistent(model: Segmenter): boolean {
  const shapes = shapesOf(model, model.classes.length);
  return (
    `${model.vocabularies.map(({ weights }) => weights.rows)}` === `${patchLengths(model)}` &&
    haveShapes(model.detail, shapes.detail) &&
    haveShapes(model.context, shapes.context)
  );
}

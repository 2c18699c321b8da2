// What an anomaly model holds, and what its file must be so that no kernel can fail on it.

import { z } from 'zod';
import { type Affine, ORIENTATIONS, SUBSPACE_RANK } from '../../backend/backend.js';
import type { Matrix } from '../../base/matrix.js';
import { integer } from '../../base/options.js';
import { preparationSchema } from '../../features/schema.js';
import { affine, matrix, vector } from '../../formats/tensors.js';
import type { Size } from '../../images/pixels.js';
import type { Preparation } from '../../images/working.js';
import { KEY_LENGTH } from '../../learn/routing.js';
import type { SubspaceMixture } from '../../learn/subspaces.js';

import { type Alignment, ANGLES, RINGS } from './alignment.js';
import { MIN_CELLS } from './cells.js';
import { type Feature, LEVELS, STREAMS, shapeOf } from './features.js';
import { CELL, countPlanes } from './scene.js';

/** The side of the smallest image, in pixels. */
export const MIN_SIDE = CELL * MIN_CELLS;

/** A feature, and how much its nodes' x and y count when they choose their words. */
export interface PlacedFeature extends Feature {
  position: { x: number; y: number };
}

/** How a feature is distributed in good images. The whole image has one row, and one Gaussian. */
export type Density = SubspaceMixture | Affine;

export interface Detector extends PlacedFeature {
  density: Density;
  /** A level's map is the weighted sum of its detectors' distances. */
  weight: number;
}

/** How an image is read. */
export interface Reading {
  preparation: Preparation;
  alignment?: Alignment;
}

export interface AnomalyModel extends Reading {
  /** The size of the training images, if they had but one. */
  imageSize?: Size;
  /** The labels that were named as normal, beside `good`. */
  goodLabels?: string[];
  detectors: Detector[];
  /** The contrast of good images at each place, which refines the map. A score does not need it. */
  contrast?: Matrix;
  /** What is added to each level's map. With the weights, it puts the threshold at 1. */
  offsets: number[];
}

const point = z.object({ x: z.number(), y: z.number() });
const size = z.object({
  width: integer(MIN_SIDE, 2 ** 31 - 1),
  height: integer(MIN_SIDE, 2 ** 31 - 1),
});

const mixture = z
  .object({
    projection: affine,
    centres: matrix,
    means: matrix,
    axes: vector,
    precisions: vector,
    logDeterminants: vector,
  })
  .refine(
    ({ projection, centres, means }) =>
      projection.weights.rows === means.cols &&
      projection.weights.cols === KEY_LENGTH &&
      centres.cols === KEY_LENGTH,
  )
  .refine(({ centres, means, precisions, logDeterminants }) =>
    [centres.rows, precisions.length, logDeterminants.length].every(
      (words) => words === means.rows,
    ),
  )
  .refine(({ axes, means }) => axes.length === means.data.length * SUBSPACE_RANK);

const octave = integer(0, 30);

export const anomalyFields = {
  preparation: preparationSchema.refine(
    ({ patch, needs }) => patch >= MIN_SIDE && needs !== 'maps',
  ),
  alignment: z
    .object({
      frame: size,
      centre: point,
      turning: z
        .object({
          template: matrix.refine(({ rows, cols }) => rows === RINGS && cols === ANGLES),
          radius: z.number().positive(),
        })
        .optional(),
    })
    .optional(),
  imageSize: size.optional(),
  goodLabels: z.array(z.string()).optional(),
  detectors: z
    .array(
      z.object({
        stream: z.enum(STREAMS),
        plane: z.int().min(0),
        layer: octave,
        pooling: octave,
        level: integer(0, LEVELS - 1),
        isInvariant: z.boolean().optional(),
        vocabulary: affine.optional(),
        position: point,
        density: z.union([mixture, affine]),
        weight: z.number().min(0),
      }),
    )
    .min(1),
  contrast: matrix
    .refine(({ data }) => data.length > 0 && data.every((value) => value > 0))
    .optional(),
  offsets: z.array(z.number()).length(LEVELS),
};

/** The side of a feature's patches in cells, their length, and that of its rows. */
export function lengthsOf(feature: Feature, preparation: Preparation) {
  const { stream, vocabulary } = feature;
  const depth = stream === 'colour' ? countPlanes(preparation).colours : ORIENTATIONS;
  const { side } = shapeOf(feature, depth);
  const patch = side ** 2 * depth;
  return { side, patch, row: vocabulary?.weights.cols ?? patch };
}

export const isConsistent = ({ preparation, detectors }: AnomalyModel) =>
  detectors.every((detector) => {
    const { plane, level, vocabulary, density } = detector;
    const { patch, row } = lengthsOf(detector, preparation);
    return (
      plane < countPlanes(preparation).greys &&
      vocabulary?.weights.rows === (level > 0 ? patch : undefined) &&
      ('means' in density ? density.means.cols : density.weights.rows) === row
    );
  });

// What a stored encoder must be. One that passes these checks cannot make a kernel fail.

import { z } from 'zod';
import { integer, number } from '../base/options.js';
import { schemasOf } from '../base/settings.js';
import { affine, allFrom, count, matrix, vector } from '../formats/tensors.js';
import { DEPTHS } from '../images/intensity.js';
import { MAX_CHANNELS } from '../images/limits.js';
import type { Preparation } from '../images/working.js';
import { CODERS } from '../learn/coder.js';
import { MIN_ALPHA, MIN_BETA } from '../learn/lda.js';
import {
  DESCRIPTOR_NAMES,
  type Descriptor,
  footprintOf,
  kindOf,
  lengthOf,
} from './descriptors/descriptor.js';
import { type Stream, vectorLength, voteLength } from './levels.js';
import { IMAGE, LEVELS } from './settings.js';
import { OUTPUTS } from './stages/output.js';
import { COORDINATES } from './stages/preprocessing.js';
import { DOCUMENTS } from './stages/topics.js';

const mixture = z
  .object({ means: matrix, variances: matrix, weights: vector, varianceFloor: z.number().min(0) })
  .refine(({ means, variances }) => variances.rows === means.rows && variances.cols === means.cols)
  .refine(({ means, weights }) => weights.length === means.rows && allFrom(weights, 1e-30));

const coder = z
  .object({
    kind: z.enum(CODERS),
    mixture,
    temperature: z.number().positive(),
    cutoff: LEVELS.settings.cutoff.schema,
  })
  .refine(({ kind, mixture }) => allFrom(mixture.variances.data, kind === 'gmm' ? 1e-30 : 0));

const lda = z
  .object({
    beta: matrix,
    alpha: vector,
    usage: vector,
    inference: z.object({ iterations: integer(1, 10_000), tolerance: z.number().min(0) }),
  })
  .refine(({ beta, alpha, usage }) => alpha.length === beta.cols && usage.length === beta.cols)
  .refine(({ beta, alpha }) => allFrom(beta.data, MIN_BETA / 2) && allFrom(alpha, MIN_ALPHA / 2));

const level = z
  .object({
    projection: affine.optional(),
    coordinates: number(0, 100),
    coder,
    ignoresBlanks: z.boolean(),
    neighbourhood: z.tuple([integer(1, 99), integer(1, 99), integer(1, 9)]).readonly(),
    topics: z.object({ document: z.enum(DOCUMENTS), lda }).optional(),
    output: z.object({
      kind: z.enum(OUTPUTS),
      cuts: z
        .array(z.tuple([integer(1, 8), integer(1, 8)]).readonly())
        .min(1)
        .max(4),
      weight: number(0.001, 100),
    }),
    squareRoots: z.boolean(),
  })
  .refine(({ output, coder }) => output.kind !== 'fisher' || coder.kind === 'gmm')
  .refine(
    ({ coordinates, projection }) =>
      coordinates === 0 || (projection?.bias.length ?? 0) > COORDINATES,
  );

const { layers, layersPerOctave, stride } = schemasOf(IMAGE);
const channels = z
  .array(integer(0, MAX_CHANNELS - 1))
  .min(1)
  .max(MAX_CHANNELS)
  .optional();
const [firstKind, ...otherKinds] = DESCRIPTOR_NAMES.map((kind) =>
  z.object({
    kind: z.literal(kind),
    layers,
    layersPerOctave,
    stride,
    channels,
    ...kindOf({ kind }).fields,
    isInvariant: z.boolean().optional(),
  }),
);
export const descriptorSchema = z.discriminatedUnion('kind', [
  firstKind,
  ...otherKinds,
]) as unknown as z.ZodType<Descriptor>;

const range = { low: z.number(), high: z.number(), leastSpan: z.number().optional() };

export const preparationSchema = z.object({
  bounds: z.tuple([count, count]).readonly(),
  patch: count,
  trims: z.boolean().optional(),
  needs: z.enum(['colour', 'maps']).optional(),
  intensity: z
    .object({
      depth: z.enum(DEPTHS),
      white: z.number().positive(),
      ...range,
      channels: z.array(z.object(range)).min(2).max(MAX_CHANNELS).optional(),
    })
    .optional(),
});

/** Whether the working image has the planes, and the size, that a descriptor reads. */
export function isPrepared(
  descriptor: Descriptor,
  { patch, needs, intensity }: Preparation,
): boolean {
  const count = intensity?.channels?.length ?? 0;
  return (
    footprintOf(descriptor) <= patch &&
    (kindOf(descriptor).needs === 'maps') === (needs === 'maps') &&
    (descriptor.channels?.every((channel) => channel < count) ?? count === 0)
  );
}

/** Whether each stage takes rows as wide as the stage before it gives. */
function stagesFit({ descriptor, levels }: Stream): boolean {
  return levels.every(({ projection, coder, topics }, index) => {
    const width = index === 0 ? lengthOf(descriptor) : voteLength(levels[index - 1]);
    const { rows, cols } = projection?.weights ?? { rows: width, cols: width };
    const { means } = coder.mixture;
    return (
      rows === width && cols === means.cols && (topics?.lda.beta.rows ?? means.rows) === means.rows
    );
  });
}

export const encoderSchema = z
  .object({
    preparation: preparationSchema,
    streams: z
      .array(
        z.object({ descriptor: descriptorSchema, levels: z.array(level).min(1) }).refine(stagesFit),
      )
      .min(1),
    mirror: number(0, 1).optional(),
    reduction: affine.optional(),
  })
  .refine(({ preparation, streams }) =>
    streams.every(({ descriptor }) => isPrepared(descriptor, preparation)),
  )
  .refine(
    ({ streams, reduction }) => !reduction || reduction.weights.rows === vectorLength({ streams }),
  );

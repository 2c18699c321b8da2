// What a stored encoder must be. One that passes these checks cannot make a kernel fail.

import { z } from 'zod';
import { affine, allFrom, count, matrix, vector } from '../formats/tensors.js';
import { integer } from '../options.js';
import { settingsShape } from '../settings.js';
import { CODERS } from '../stages/coder.js';
import { lengthOf, patchOf } from '../stages/descriptor.js';
import { LEAST_ALPHA, LEAST_BETA } from '../stages/lda.js';
import { type Stream, voteLength } from './levels.js';

const mixture = z
  .object({ means: matrix, variances: matrix, weights: vector, varianceFloor: z.number().min(0) })
  .refine(({ means, variances }) => variances.rows === means.rows && variances.cols === means.cols)
  .refine(({ means, weights }) => weights.length === means.rows && allFrom(weights, 1e-30));

const coder = z
  .object({
    kind: z.enum(CODERS),
    mixture,
    temperature: z.number().positive(),
    cutoff: settingsShape.cutoff,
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
  .refine(
    ({ beta, alpha }) => allFrom(beta.data, LEAST_BETA / 2) && allFrom(alpha, LEAST_ALPHA / 2),
  );

const level = z.object({
  projection: affine.optional(),
  coder,
  neighbourhood: z.tuple([integer(1, 99), integer(1, 99), integer(1, 9)]).readonly(),
  topics: z.object({ document: settingsShape.document, lda }).optional(),
  squareRoots: z.boolean(),
});

const { layers, layersPerOctave, stride, cellSize, patchSize, epsilon } = settingsShape;
const patches = { layers, layersPerOctave, stride, epsilon, root: z.boolean() };
export const descriptorSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('sift'), ...patches, cellSize }),
  z.object({ kind: z.literal('phog'), ...patches, patchSize }),
]);

export const preparationSchema = z.object({
  bounds: z.tuple([count, count]).readonly(),
  patch: count,
});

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
  })
  .refine(({ preparation, streams }) =>
    streams.every((stream) => patchOf(stream.descriptor) <= preparation.patch),
  );

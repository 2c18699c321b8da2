// What a model file holds. A file that passes these checks cannot make a kernel fail.

import { types } from 'node:util';
import { z } from 'zod';
import { type Encoder, outputLength, type Stream } from '../hyperfeatures/levels.js';
import { integer } from '../options.js';
import { type Settings, settingsShape } from '../settings.js';
import { CODERS } from '../stages/coder.js';
import { lengthOf, patchOf } from '../stages/descriptor.js';
import type { DocumentFormat } from './document.js';

export interface ModelDefinition {
  task: 'encode';
  /** How it was trained: a record for people. Only `encoder` decides the features. */
  preset: string;
  settings: Partial<Settings>;
  encoder: Encoder;
}

/** Whether every value is finite and at least `least`. */
function allFrom(values: Float32Array, least: number): boolean {
  for (let index = 0; index < values.length; index++) {
    if (!(values[index] >= least && values[index] < Number.POSITIVE_INFINITY)) return false;
  }
  return true;
}

const count = integer(1, 2 ** 31 - 1);
const vector = z.custom<Float32Array>(
  (value) => types.isFloat32Array(value) && allFrom(value, -Number.MAX_VALUE),
);
const matrix = z
  .object({ data: vector, rows: count, cols: count })
  .refine(({ data, rows, cols }) => data.length === rows * cols);

const affine = z
  .object({ weights: matrix, bias: vector })
  .refine(({ weights, bias }) => bias.length === weights.cols);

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

const level = z.object({
  projection: affine.optional(),
  coder,
  neighbourhood: z.tuple([integer(1, 99), integer(1, 99), integer(1, 9)]).readonly(),
  squareRoots: z.boolean(),
});

const { layers, layersPerOctave, stride, cellSize, epsilon } = settingsShape;
const descriptor = z.object({
  kind: z.literal('sift'),
  layers,
  layersPerOctave,
  stride,
  cellSize,
  epsilon,
  root: z.boolean(),
});

/** Whether each stage takes rows as wide as the stage before it gives. */
function stagesFit({ descriptor, levels }: Stream): boolean {
  return levels.every(({ projection, coder }, index) => {
    const width = index === 0 ? lengthOf(descriptor) : outputLength(levels[index - 1]);
    const { rows, cols } = projection?.weights ?? { rows: width, cols: width };
    return rows === width && cols === coder.mixture.means.cols;
  });
}

const encoder = z
  .object({
    preparation: z.object({ bounds: z.tuple([count, count]).readonly(), patch: count }),
    streams: z
      .array(z.object({ descriptor, levels: z.array(level).min(1) }).refine(stagesFit))
      .min(1),
  })
  .refine(({ preparation, streams }) =>
    streams.every((stream) => patchOf(stream.descriptor) <= preparation.patch),
  );

export const MODEL_FORMAT: DocumentFormat<ModelDefinition> = {
  name: 'hyperfeatures model',
  version: 1,
  schema: z.object({
    task: z.literal('encode'),
    preset: z.string(),
    settings: z.object(settingsShape).partial(),
    encoder,
  }),
};

// What a stored cloud model must be.

import { z } from 'zod';
import { matrix, vector } from '../formats/tensors.js';
import { descriptorSchema, preparationSchema } from '../hyperfeatures/schema.js';
import { integer } from '../options.js';
import { lengthOf, patchOf } from '../stages/descriptor.js';
import type { CloudClassifier } from './classifier.js';
import { PARTITIONS } from './graph.js';
import { REGRESSIONS } from './regression.js';
import { anchorsEach, OBJECTIVES } from './search.js';

const anchors = z.object({ roots: matrix, parts: z.array(matrix) });

function shapesAgree(
  { architecture, regression, positive, negative, weights }: CloudClassifier,
  length: number,
): boolean {
  const models = positive.roots.rows;
  const each = anchorsEach(positive);
  const groups = regression === 'mixture' ? models : 1;
  const sidesAgree = [positive, negative].every(
    ({ roots, parts }) =>
      roots.rows === models &&
      roots.cols === length &&
      parts.length === architecture.length &&
      parts.every(({ rows, cols }) => rows === models * each && cols === length),
  );
  return (
    sidesAgree &&
    Number.isInteger(each) &&
    weights.rows === groups &&
    weights.cols === (2 * models * each) / groups + 1
  );
}

export const cloudSchema = z
  .object({
    preparation: preparationSchema,
    descriptor: descriptorSchema,
    classes: z.array(z.string()).min(1),
    classifiers: z.array(
      z.object({
        architecture: z.array(z.array(integer(0, PARTITIONS - 1))),
        radius: z.number().positive(),
        regression: z.enum(REGRESSIONS),
        objective: z.enum(OBJECTIVES),
        positive: anchors,
        negative: anchors,
        width: z.number().positive(),
        weights: matrix,
      }),
    ),
    scales: vector,
    offsets: vector,
  })
  .refine(({ classes, classifiers, scales, offsets }) =>
    [classifiers, scales, offsets].every(({ length }) => length === classes.length),
  )
  .refine(({ preparation, descriptor }) => patchOf(descriptor) <= preparation.patch)
  .refine(({ descriptor, classifiers }) =>
    classifiers.every((one) => shapesAgree(one, lengthOf(descriptor))),
  );

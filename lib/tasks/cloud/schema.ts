// What a stored cloud model must be.

import { z } from 'zod';
import { anchorsEach } from '../../backend/backend.js';
import { integer } from '../../base/options.js';
import { lengthOf } from '../../features/descriptors/descriptor.js';
import { PARTITIONS } from '../../features/neighbour-graph.js';
import { descriptorSchema, isPrepared, preparationSchema } from '../../features/schema.js';
import { matrix, vector } from '../../formats/tensors.js';
import { REGRESSIONS, shapeOf } from './basis.js';
import type { CloudClassifier } from './classifier.js';
import { OBJECTIVES } from './search.js';

const anchorsSchema = z.object({ roots: matrix, parts: z.array(matrix) });

function shapesAgree(classifier: CloudClassifier, length: number): boolean {
  const { architecture, positive, negative, weights } = classifier;
  const models = positive.roots.rows;
  const each = anchorsEach(positive);
  const { groups, anchors } = shapeOf(classifier);
  const sidesAgree = [positive, negative].every(
    ({ roots, parts }) =>
      roots.rows === models &&
      roots.cols === length &&
      parts.length === architecture.length &&
      parts.every(({ rows, cols }) => rows === models * each && cols === length),
  );
  return (
    sidesAgree && Number.isInteger(each) && weights.rows === groups && weights.cols === anchors + 1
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
        positive: anchorsSchema,
        negative: anchorsSchema,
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
  .refine(({ preparation, descriptor }) => isPrepared(descriptor, preparation))
  .refine(({ descriptor, classifiers }) =>
    classifiers.every((one) => shapesAgree(one, lengthOf(descriptor))),
  );

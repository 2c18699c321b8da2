// Linear SVMs as the head of an encoder.

import { z } from 'zod';
import { joinRows, type Matrix, sliceRows } from '../../base/matrix.js';
import { channelOf } from '../../features/descriptors/descriptor.js';
import { type Encoder, layoutOf, vectorLength } from '../../features/levels.js';
import { affine } from '../../formats/tensors.js';
import { project } from '../../learn/projection.js';
import type { Classifier } from '../../learn/svm/classifier.js';
import type { LevelColumns } from '../../learn/svm/problems.js';
import type { Context } from '../../runtime/context.js';
import type { ClassSummary } from '../task.js';

export const classifierSchema: z.ZodType<Classifier> = z.object({
  classes: z.array(z.string()).min(1),
  choices: z.array(z.object({ depth: z.int().min(0), weight: z.number(), cost: z.number() })),
  scorer: affine,
  byDepth: z.array(affine),
  isMultiLabel: z.boolean().optional(),
});

/** Whether a classifier takes an encoder's vectors. */
export const fitsEncoder = ({ classes, choices, scorer, byDepth }: Classifier, encoder: Encoder) =>
  choices.length === classes.length &&
  [scorer, ...byDepth].every(
    ({ weights }) => weights.rows === vectorLength(encoder) && weights.cols === classes.length,
  );

/** The columns of an encoder's vector, as the SVMs tell them apart. */
export const levelColumnsOf = (encoder: Encoder): LevelColumns[] =>
  encoder.reduction
    ? [{ depth: 0, start: 0, end: vectorLength(encoder) }]
    : layoutOf(encoder).map(({ descriptor, depth, start, end }) => ({
        depth,
        start,
        end,
        ...channelOf(descriptor),
      }));

export const summariseClasses = ({ classes, choices }: Classifier): ClassSummary[] =>
  choices.map(({ depth, weight, cost }, index) => ({
    label: classes[index],
    levels: depth + 1,
    levelWeight: weight,
    cost: Number(cost.toPrecision(3)),
  }));

/** The classifier's own scores, and then those of each depth. They are not scratch memory. */
export const scoreRows = (context: Context, { scorer, byDepth }: Classifier, rows: Matrix) =>
  [scorer, ...byDepth].map((map) => {
    const scores = project(context, map, rows);
    return { ...scores, data: scores.data.slice() };
  });

/**
 * A model without the levels that no class uses. It gives the same scores, and none for each depth.
 * `inputs` is the encoder whose vectors the classifier takes.
 */
export function withoutUnusedLevels<Model extends { encoder: Encoder; classifier: Classifier }>(
  model: Model,
  inputs = model.encoder,
): Model {
  const { encoder, classifier } = model;
  if (inputs.reduction) return { ...model, classifier: { ...classifier, byDepth: [] } };
  const count = 1 + classifier.choices.reduce((most, { depth }) => Math.max(most, depth), 0);
  const weights = joinRows(
    layoutOf(inputs)
      .filter(({ depth }) => depth < count)
      .map(({ start, end }) => sliceRows(classifier.scorer.weights, start, end)),
  );
  const streams = encoder.streams.map((one) => ({ ...one, levels: one.levels.slice(0, count) }));
  return {
    ...model,
    encoder: { ...encoder, streams },
    classifier: { ...classifier, scorer: { ...classifier.scorer, weights }, byDepth: [] },
  };
}

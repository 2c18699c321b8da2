// The mistakes that a model is surest of. On held-out images, the label is often what is wrong.

import { rowOf } from '../base/matrix.js';
import { classesOfRow, textOfLabels } from '../learn/labels.js';
import { defineOperation } from '../runtime/operation.js';
import { givenClasses, type Scored } from './assessment.js';

export interface Mistake {
  row: number;
  /** The log-odds of the model's answer against the label. For several labels, the worst one's. */
  margin: number;
}

/** About as many as a person will look through. */
const MAX_MISTAKES = 24;

function marginOf(scored: Omit<Scored, 'byDepth'>, row: number): number | undefined {
  const scores = rowOf(scored.scores, row);
  const [own, given] = [classesOfRow(scored, row), givenClasses(scored, row)];
  const wrong = [...own, ...given].filter((label) => own.includes(label) !== given.includes(label));
  if (wrong.length === 0) return undefined;
  if (scored.labelSets) return Math.max(...wrong.map((label) => Math.abs(scores[label])));
  return (scores[given[0]] ?? 0) - (scores[own[0]] ?? 0);
}

/** Gives at most one of each image, worst first. */
export const findMistakes = defineOperation(
  import.meta.url,
  'mistakes',
  (_, scored: Omit<Scored, 'byDepth'>) => {
    const worst = new Map<number, Mistake>();
    for (const [row, image] of scored.images.entries()) {
      const margin = marginOf(scored, row);
      if (margin !== undefined && margin > (worst.get(image)?.margin ?? -1))
        worst.set(image, { row, margin });
    }
    return [...worst.values()].sort((a, b) => b.margin - a.margin).slice(0, MAX_MISTAKES);
  },
);

/** A row's true labels and those that it was given, as text. Undefined for none. */
export function labelsOfRow(scored: Scored, row: number) {
  const [label, predicted] = [classesOfRow(scored, row), givenClasses(scored, row)].map((classes) =>
    textOfLabels(classes.map((index) => scored.classes[index])),
  );
  return { label, predicted };
}

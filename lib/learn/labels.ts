// The labels of rows, and what they must have for a classifier to be learned.

import { HyperfeaturesError } from '../base/errors.js';

/** The label of a row that belongs to no class. Its logit is always zero. */
export const BACKGROUND = -1;

/** How many rows have each label; the background's count comes first. */
export function countLabels(labels: Int32Array, classes: number): Float64Array {
  const counts = new Float64Array(classes + 1);
  for (const label of labels) counts[label + 1]++;
  return counts;
}

/** `found` are the labels of every `thing`. Undefined is the background. */
export function checkClasses(found: Set<string | undefined>, thing: string): void {
  if (found.size >= 2) return;
  const [only] = found;
  const has = only === undefined ? 'no label' : `the label ${only}`;
  const message = `A classifier needs two classes, and every ${thing} has ${has}`;
  throw new HyperfeaturesError('INVALID_LABELS', message);
}

/** Refuses a class that was asked for, and is not among the labels. */
export function checkPresent(wanted: string[] | undefined, labels: readonly string[]): void {
  const found = new Set(labels);
  const absent = wanted?.find((label) => !found.has(label));
  if (absent === undefined) return;
  const others = found.size > 0 ? `. They have ${[...found].sort().slice(0, 20).join(', ')}` : '';
  const message = `Nothing in the training images has the label ${absent}${others}`;
  throw new HyperfeaturesError('INVALID_LABELS', message);
}

import { HyperfeaturesError } from '../../base/errors.js';
import { type Example, nameOf } from '../../images/example.js';
import { checkClasses, checkPresent } from '../../learn/labels.js';

export function labelOf(example: Example, index: number): string {
  const { label } = example;
  if (typeof label === 'string' || typeof label === 'number') return `${label}`;
  throw new HyperfeaturesError(
    'INVALID_LABELS',
    `${nameOf(example, index)} has no label. Put each class in a sub-folder of its own, or give ` +
      'a CSV list with the columns path and label.',
  );
}

/** The examples of the wanted classes. It refuses, before any work, what cannot be learned. */
export function labelledExamples(examples: Example[], wanted?: string[]): Example[] {
  const labelled = examples.map((example, index) => ({
    ...example,
    label: labelOf(example, index),
  }));
  const kept = labelled.filter(({ label }) => wanted?.includes(label) ?? true);
  checkPresent(
    wanted,
    labelled.map(({ label }) => label),
  );
  if (kept.length > 0) checkClasses(new Set(kept.map(({ label }) => label)), 'image');
  return kept;
}

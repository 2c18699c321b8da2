// Training the classifier of whole images.

import { HyperfeaturesError } from '../../base/errors.js';
import { checkClasses, checkPresent } from '../../datasets/classes.js';
import { encodeImages } from '../../features/encode.js';
import type { Encoder } from '../../features/levels.js';
import { type Example, nameOf } from '../../images/example.js';
import type { Training } from '../../images/run.js';
import { dealInnerFolds, type GroupedExample } from '../../learn/folds.js';
import { learnClassifier } from '../../learn/svm/classifier.js';
import { sharing } from '../../runtime/shared.js';
import { RowCollector } from '../shared/rows.js';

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
  const classes = new Set(kept.map(({ label }) => label));
  checkPresent(
    wanted,
    labelled.map(({ label }) => label),
  );
  if (kept.length > 0) checkClasses(classes, 'image');
  return kept;
}

/** `examples` are labelled, and in random order. */
export async function learnImageClassifier(
  training: Training,
  examples: GroupedExample[],
  encoder: Encoder,
) {
  const folds = dealInnerFolds(training, examples, ({ label }) => `the class ${label}`);
  const collector = new RowCollector(training, encoder);
  try {
    await sharing({ encoder }, async (model) => {
      const vectors = training.mapImages('encoding', encodeImages, examples, { model });
      for await (const { index, example, value: data } of vectors) {
        await collector.add({ data, rows: 1, cols: data.length }, [example.label], folds[index]);
      }
    });
    return await learnClassifier(training, await collector.finish(false));
  } finally {
    await collector.close();
  }
}

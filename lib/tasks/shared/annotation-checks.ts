// Says what is wrong with a training set's annotations, before a later error can hide the cause.

import { HyperfeaturesError } from '../../base/errors.js';
import { seemNumbered } from '../../datasets/annotations/instances.js';
import { MASK_NAMING } from '../../datasets/annotations/suffixes.js';
import { type Example, isAnnotated } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { checkPresent } from '../../learn/labels.js';
import type { Labelling } from '../../scoring/sites.js';

/** Enough for the quantiles of the objects' sizes to settle, and to tell what masks number. */
export const SURVEYED_IMAGES = 200;

export function checkAnnotated(examples: Example[]): void {
  if (examples.length === 0 || examples.some(isAnnotated)) return;
  const message = `No image has a box or a mask. List them in a CSV, or give \`annotations\`. ${MASK_NAMING}`;
  throw new HyperfeaturesError('INVALID_LABELS', message);
}

/** `partsOfMasks` has the label of each connected component of some masks. */
export function checkLabelsFound(
  run: Run,
  { classes, masks }: Labelling,
  labels: Set<string>,
  partsOfMasks: string[][],
): void {
  const unfit = run.skipped.find(({ error }) => error.code === 'INVALID_ANNOTATION');
  if (labels.size === 0 && unfit) {
    const message = `No annotation can be used. ${unfit.name}: ${unfit.error.message}`;
    throw new HyperfeaturesError('INVALID_ANNOTATION', message);
  }
  if (labels.size > 0) checkPresent(classes, [...labels]);
  if (!masks?.palette && masks?.instances === undefined && seemNumbered(partsOfMasks)) {
    run.warn(
      `The masks seem to number their objects, and their ${labels.size} values were taken for classes. ` +
        'If they are objects, give `instances`. If they are classes, name them in a `palette`.',
    );
  }
}

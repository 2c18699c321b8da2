// The good images among a task's inputs.

import { HyperfeaturesError } from '../../base/errors.js';
import { counted } from '../../base/wording.js';
import { findOriginals } from '../../datasets/copies.js';
import { collect } from '../../datasets/examples.js';
import { groupAndShuffle } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { checkPresent } from '../../learn/labels.js';
import { GOOD } from '../../scoring/inspection.js';

const isGood = ({ label }: Example) => label?.trim().toLowerCase() === GOOD;

/** `goodLabels` are those that training was told are normal. */
export const isNormal = (example: Example, goodLabels: string[] = []) =>
  isGood(example) || goodLabels.includes(example.label ?? '');

/** Folder names that show that good images lie among others, and not merely in batches. */
const MIXED_SET_LABEL =
  /^(n?ok|ng|n?io|pass(ed)?|fail(ed)?|(ab)?normal|bad|defect.*|anomal.*|reject.*|test|ground.?truth)$/i;

function goodAmong(run: Run, listed: Example[], classes?: string[]): Example[] {
  const labels = [...new Set(listed.flatMap(({ label }) => label ?? []))];
  if (classes) {
    checkPresent(classes, labels);
    return listed.filter(({ label = '' }) => classes.includes(label));
  }
  if (listed.some(isGood)) {
    const kept = listed.filter((example) => isGood(example) || example.label === undefined);
    const others = listed.length - kept.length;
    if (others > 0)
      run.warn(`Training left out ${counted(others, 'image')} with a label other than ${GOOD}.`);
    return kept;
  }
  const shown = labels.slice(0, 8).join(', ');
  if (labels.length > 1 && labels.some((label) => MIXED_SET_LABEL.test(label))) {
    throw new HyperfeaturesError(
      'INVALID_LABELS',
      `The images have the labels ${shown}, and none is ${GOOD}. Give only the good images, or name their labels in \`classes\``,
    );
  }
  if (labels.length > 1)
    run.warn(
      `The labels ${shown} are all taken for good. If only some are, name those in \`classes\`.`,
    );
  return listed;
}

/** Each good image once, in random order. */
export async function goodExamples(run: Run, inputs: Inputs, seed: number, classes?: string[]) {
  const good = goodAmong(run, await run.job.abortable(collect(inputs)), classes);
  const originals = await findOriginals(run, good);
  return groupAndShuffle(good, originals, seed)
    .filter(({ position }) => originals[position] === position)
    .map((example) => ({ ...example, mask: undefined }));
}

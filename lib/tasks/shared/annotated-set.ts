// What the tasks that learn from boxes or masks share: reading them, to train and to evaluate.

import type { GroundTruth } from '../../datasets/annotations/ground-truth.js';
import { isVoid } from '../../datasets/annotations/labels.js';
import type { MaskOptions, MaskScheme } from '../../datasets/annotations/mask.js';
import { warnOfBlends } from '../../datasets/annotations/survey.js';
import { findOriginals } from '../../datasets/copies.js';
import { annotatedExamples, maskSchemeFor } from '../../datasets/examples.js';
import { groupAndShuffle } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import { annotationOf, checkCopies } from '../../datasets/label-checks.js';
import { type Example, isAnnotated } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { checkSomeKnown, evaluationOf, type Tested } from '../../scoring/evaluation.js';
import type { TaskOptions } from '../task.js';

/** The examples in random order, and how to read their masks. */
export async function readAnnotatedExamples(
  run: Run,
  inputs: Inputs,
  seed: number,
  options: TaskOptions,
) {
  const listed = await run.job.abortable(annotatedExamples(inputs, options));
  const originals = await findOriginals(run, listed);
  checkCopies(run, listed, originals, annotationOf);
  const examples = groupAndShuffle(listed, originals, seed);
  const masks = await maskSchemeFor(run, examples, options);
  warnOfBlends(run, masks);
  return { examples, masks };
}

export const stratumOf = (example: Example) => example.label ?? isAnnotated(example);

/** How cross-validation splits annotated examples. */
export const annotatedStrata = {
  strataOf: (examples: Example[]) => examples.map(stratumOf),
  shortfallOf: (examples: Example[]) => (examples.some(isAnnotated) ? undefined : 'no annotation'),
};

export type TestedSites = Required<Tested> & {
  /** The labels of the annotations that were taken for background, since they are of no class. */
  unknown: string[];
};

/**
 * A fold's model may lack some of `all` the classes. Its `own` come first, to be numbered as in its
 * masks. `unknown` are the image's other labels.
 */
export function classesOfTest(truth: GroundTruth, own: string[], all: string[] = []) {
  const classes = [...new Set([...own, ...all])];
  const labels = [...new Set(truth.objects().map(({ label }) => label))];
  return { classes, unknown: labels.filter((label) => !isVoid(label) && !classes.includes(label)) };
}

const MASK_ADVICE =
  ". Name the masks' values in a `palette`, or give `instances` if they number objects";

export async function evaluateAnnotated(
  run: Run,
  inputs: Inputs,
  options: TaskOptions,
  { classes, ...stored }: MaskOptions & { classes: string[] },
  test: (
    examples: Example[],
    labelling: { classes: string[]; masks: MaskScheme },
  ) => Promise<TestedSites[]>,
) {
  const examples = await run.job.abortable(annotatedExamples(inputs, options));
  const masks = await maskSchemeFor(run, examples, { ...options, classes }, stored);
  const tested = await test(examples, { classes, masks });
  const unknown = tested.flatMap((image) => image.unknown);
  const hasKnown = tested.some(({ sites }) => sites.matches.objects.length > 0);
  checkSomeKnown(hasKnown, unknown, classes, examples.some(({ mask }) => mask) ? MASK_ADVICE : '');
  return evaluationOf(run, classes, tested, { unknown });
}

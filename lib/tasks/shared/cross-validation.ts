// Estimates a model's figures by training it again without each fold of the images in turn.

import { HyperfeaturesError, invalid } from '../../base/errors.js';
import { type Matrix, range, zeros } from '../../base/matrix.js';
import { isAnnotated } from '../../images/example.js';
import { Training } from '../../images/run.js';
import { stratifiedGroupKFold } from '../../learn/folds.js';
import { classesOf } from '../../model/schema.js';
import { type Evaluation, summariseTests, type Tested } from '../../scoring/evaluation.js';
import { type Lesson, learnPredictor, testModel } from './localiser-training.js';

/** The score of a class that a fold's model never saw. */
const NEVER = -30;

function withColumns(scores: Matrix, own: string[], all: string[]): Matrix {
  const columns = all.map((label) => own.indexOf(label));
  const wider = zeros(scores.rows, all.length);
  for (let at = 0; at < wider.data.length; at++) {
    const column = columns[at % all.length];
    wider.data[at] =
      column < 0 ? NEVER : scores.data[Math.floor(at / all.length) * scores.cols + column];
  }
  return wider;
}

/** Refuses, before any work, folds that some training could not be done without. */
export function dealOuterFolds({ task, examples }: Lesson, count: number): number[] {
  const folds = stratifiedGroupKFold(examples, count);
  const filled = new Set(folds).size;
  if (filled < count) {
    throw invalid(
      'folds',
      `at most ${filled}, for these images, their copies and their groups`,
      count,
    );
  }
  for (const fold of range(count)) {
    const rest = examples.filter((_, index) => folds[index] !== fold);
    const labels = new Set(rest.map(({ label }) => label));
    if (task === 'classify' ? labels.size > 1 : rest.some(isAnnotated)) continue;
    const left = task === 'classify' ? 'only one class' : 'no annotation';
    const message = `Without one of the \`folds\`, ${left} is left to learn from. Each class needs more images, or more groups`;
    throw new HyperfeaturesError('INVALID_OPTION', message);
  }
  return folds;
}

export async function crossValidate(
  whole: Training,
  lesson: Lesson,
  folds: number[],
  classes: string[],
): Promise<Evaluation> {
  const count = new Set(folds).size;
  const tested: Tested[] = [];
  for (const fold of range(count)) {
    const training = new Training(
      whole.settings,
      undefined,
      whole.job,
      whole.limits,
      ({ stage, done, total }) =>
        whole.progress(`fold ${fold + 1} of ${count}: ${stage}`, done, total),
    );
    training.masks = whole.masks;
    const part = (isHeld: boolean) =>
      lesson.examples.filter((_, index) => (folds[index] === fold) === isHeld);
    const { model } = await learnPredictor(training, { ...lesson, examples: part(false) });
    for (const one of await testModel(training, 'scoring', model, part(true), classes)) {
      tested.push({
        ...one,
        scores: withColumns(one.scores, classesOf(model), classes),
        byDepth: [],
      });
    }
  }
  return (await summariseTests(whole, classes, tested)).evaluation;
}

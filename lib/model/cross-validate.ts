// Estimates a model's figures by training it again without each fold of the images in turn.

import { dealFolds } from '../classify/folds.js';
import { invalid } from '../errors.js';
import { type Matrix, range, zeros } from '../maths/matrix.js';
import { Training } from '../training.js';
import { type Evaluation, summariseTests, type Tested } from './evaluate.js';
import { type Lesson, learnPredictor, testModel } from './learn.js';
import { classesOf } from './schema.js';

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

/** Refuses, before any work, more folds than there are images or groups. */
export function dealOuterFolds({ examples }: Lesson, count: number): number[] {
  const folds = dealFolds(examples, count);
  if (new Set(folds).size === count) return folds;
  throw invalid(
    'folds',
    `at most ${new Set(folds).size}, for these images and their groups`,
    count,
  );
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
    training.palette = whole.palette;
    const part = (isHeld: boolean) =>
      lesson.examples.filter((_, index) => (folds[index] === fold) === isHeld);
    const model = await learnPredictor(training, { ...lesson, examples: part(false) });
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

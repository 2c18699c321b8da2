// Trains a model and, with `folds`, estimates its figures by training again without each fold.

import { HyperfeaturesError, invalid } from '../../base/errors.js';
import { type Matrix, range, zeros } from '../../base/matrix.js';
import { checkLabels } from '../../datasets/label-checks.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { stratifiedGroupKFold } from '../../learn/folds.js';
import { evaluationOf, type Tested } from '../../scoring/evaluation.js';
import type { Trained, TrainingOptions } from '../task.js';

/** How a task learns from some examples, and is tested on others. */
export interface Estimator<Learned, Item> {
  strataOf(examples: Item[]): unknown[];
  /** What these examples are reduced to, such as 'only one class', if nothing can be learned from them. */
  shortfallOf(examples: Item[]): string | undefined;
  learn(run: Run, examples: Item[], checkpoint?: string): Promise<Trained<Learned>>;
  classesOf(learned: Learned): string[];
  /** `classes` are those of the whole training set, of which the model may lack some. */
  test(run: Run, learned: Learned, examples: Item[], classes: string[]): Promise<Tested[]>;
}

/** The score of a class that a fold's model never saw: a probability of about 1e-13. */
const UNSEEN_SCORE = -30;

function withColumns(scores: Matrix, own: string[], all: string[]): Matrix {
  if (own.length === all.length) return scores;
  const columns = all.map((label) => own.indexOf(label));
  const wider = zeros(scores.rows, all.length);
  for (let at = 0; at < wider.data.length; at++) {
    const column = columns[at % all.length];
    wider.data[at] =
      column < 0 ? UNSEEN_SCORE : scores.data[Math.floor(at / all.length) * scores.cols + column];
  }
  return wider;
}

/** Each fold's examples to learn from and to test on. Splits that cannot work are refused before any work. */
function splitsOf<Item extends Example>(
  examples: Item[],
  count: number,
  estimator: Estimator<unknown, Item>,
) {
  const units = estimator
    .strataOf(examples)
    .map((stratum, index) => ({ stratum, group: examples[index].group }));
  const folds = stratifiedGroupKFold(units, count);
  const filled = new Set(folds).size;
  if (filled < count) {
    throw invalid(
      'folds',
      `at most ${filled}, for these images, their copies and their groups`,
      count,
    );
  }
  return range(count).map((fold) => {
    const [rest, held] = [false, true].map((isHeld) =>
      examples.filter((_, index) => (folds[index] === fold) === isHeld),
    );
    const left = estimator.shortfallOf(rest);
    if (left === undefined) return { rest, held };
    const message = `Without one of the \`folds\`, ${left} is left to learn from. Each class needs more images, or more groups`;
    throw new HyperfeaturesError('INVALID_OPTION', message);
  });
}

/** `examples` are in random order. */
export async function trainAndValidate<Learned, Item extends Example>(
  run: Run,
  examples: Item[],
  { folds, checkpoint }: TrainingOptions,
  estimator: Estimator<Learned, Item>,
): Promise<Trained<Learned>> {
  const splits = folds ? splitsOf(examples, folds, estimator) : [];
  const trained = await estimator.learn(run, examples, checkpoint);
  const classes = estimator.classesOf(trained.learned);
  checkLabels(run, classes);
  if (!folds) return trained;

  const tested: (Tested & { fold: number })[] = [];
  for (const [fold, { rest, held }] of splits.entries()) {
    const again = run.repetition(`fold ${fold + 1} of ${folds}`);
    const { learned } = await estimator.learn(again, rest);
    for (const one of await estimator.test(again, learned, held, classes)) {
      tested.push({
        ...one,
        scores: withColumns(one.scores, estimator.classesOf(learned), classes),
        byDepth: [],
        fold,
      });
    }
  }
  const evaluated = await evaluationOf(run, classes, tested);
  return { ...trained, crossValidation: { ...evaluated, folds: tested.map(({ fold }) => fold) } };
}

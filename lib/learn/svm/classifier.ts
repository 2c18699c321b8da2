// One-against-rest linear SVMs over the levels' outputs, with calibrated scores.

import type { Affine } from '../../backend/backend.js';
import { range, zeros } from '../../base/matrix.js';
import type { Reporter } from '../../runtime/job.js';
import type { SvmSettings } from '../settings.js';
import { calibrateHeldOut } from './held-out.js';
import type { Choice } from './problems.js';
import { selectSvms } from './selection.js';
import { type Problem, solveAll } from './solving.js';
import type { TrainingSet } from './training-set.js';
import { validationOf } from './validation.js';

export interface Classifier {
  classes: string[];
  /** What cross-validation chose for each class. */
  choices: Choice[];
  /** Gives each class's score: the logit of its probability. */
  scorer: Affine;
  /** The SVMs that use levels 0 to d, for each d, so that the levels can be compared. */
  byDepth: Affine[];
  /** Whether a row may have any number of classes, each with a probability of its own. */
  isMultiLabel?: boolean;
}

/** The solutions side by side, as a map of rows that still have their mean. */
function affineOf(solutions: Float32Array[], centre: Float32Array): Affine {
  const weights = zeros(centre.length, solutions.length);
  const bias = Float32Array.from(solutions, (solution, target) => {
    let offset = solution[solution.length - 1];
    for (let col = 0; col < solution.length - 1; col++) {
      weights.data[col * solutions.length + target] = solution[col];
      offset -= solution[col] * centre[col];
    }
    return offset;
  });
  return { weights, bias };
}

/** `foldScorers` are the classifier's scorer, trained again without each of that many folds. */
export async function learnClassifier(
  run: Reporter,
  settings: SvmSettings,
  data: TrainingSet,
  folds = 0,
) {
  const { classes, store } = data;
  const validation = await validationOf(run, settings, data);
  const selection = await selectSvms(run, settings, validation);
  const columns = selection.map(({ scores }) => scores);
  const { scales, offsets, heldOut } = await calibrateHeldOut(
    run.job,
    data,
    validation,
    columns,
    settings.balance,
  );
  const choices = selection.map(({ best }) => best);

  // A set has a problem for each class: one set for each depth, and one for each fold.
  const depths = range(selection[0].byDepth.length);
  const sets: Problem[][] = [
    ...depths.map((depth) =>
      selection.map(({ byDepth }, target) => ({ ...byDepth[depth], target })),
    ),
    ...range(folds).map((fold) =>
      choices.map((choice, target) => ({ ...choice, target, heldOut: fold })),
    ),
  ];
  const solutions = await solveAll(run, settings, data, validation, sets.flat());
  const solved = sets.map((_, set) =>
    solutions.slice(set * classes.length, (set + 1) * classes.length),
  );
  const calibrated = (set: Float32Array[]) => {
    const scaled = set.map((solution, target) => solution.map((value) => value * scales[target]));
    for (const [target, solution] of scaled.entries())
      solution[solution.length - 1] += offsets[target];
    return affineOf(scaled, store.centre);
  };
  const classifier: Classifier = {
    classes,
    choices,
    scorer: calibrated(choices.map(({ depth }, target) => solved[depth][target])),
    byDepth: depths.map((depth) => affineOf(solved[depth], store.centre)),
    ...(data.labelSets && { isMultiLabel: true }),
  };
  return { classifier, heldOut, foldScorers: solved.slice(depths.length).map(calibrated) };
}

// One-against-rest linear SVMs over the levels' outputs, with calibrated scores.

import type { Affine } from '../backend/backend.js';
import { type Matrix, range, rowOf, zeros } from '../maths/matrix.js';
import { Random, seedFor } from '../maths/random.js';
import { sharedMatrix } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import type { Training } from '../training.js';
import { type CalibrationOptions, calibrate, countLabels } from './calibration.js';
import { GRAM_ROWS, gramsOf } from './gram.js';
import type { Choice, LevelColumns } from './problems.js';
import { selectSvms, type Validation } from './selection.js';
import { type Problem, solveAll } from './solving.js';
import type { RowStore } from './store.js';

export interface Classifier {
  classes: string[];
  /** What cross-validation chose for each class. */
  choices: Choice[];
  /** Gives each class's score: the logit of its probability. */
  scorer: Affine;
  /** The SVMs that use levels 0 to d, for each d, so that the levels can be compared. */
  byDepth: Affine[];
}

export interface TrainingRows {
  store: RowStore;
  layout: LevelColumns[];
  classes: string[];
  hasBackground: boolean;
  /** Each row's class, or BACKGROUND. */
  labels: Int32Array;
  /** The fold in which each row is held out. Rows of one image share theirs. */
  folds: Int32Array;
}

/** Cross-validation solves hundreds of SVMs, so it looks at no more rows than this. */
const VALIDATION_ROWS = 16_000;

const chooseRows = defineTask(
  import.meta.url,
  'choose rows',
  (_, { rows, chosen }: { rows: Matrix; chosen: Int32Array }) => {
    const taken = sharedMatrix(chosen.length, rows.cols);
    for (const [row, from] of chosen.entries()) rowOf(taken, row).set(rowOf(rows, from));
    return taken;
  },
);

/** Which rows to validate on, if not all: each class gets an equal share as far as it can. */
function sampleOf({ settings }: Training, labels: Int32Array, classes: number, most: number) {
  if (labels.length <= most) return undefined;
  const counts = countLabels(labels, classes);
  const random = new Random(seedFor(settings.seed, 'validation'));
  // A rare class keeps at least this many rows, or all that it has.
  const fewest = settings.balance ? most / (4 * counts.length) : 0;
  const share = (0.75 * most) / labels.length;
  return Int32Array.from(labels.keys()).filter(
    (row) => random.next() < Math.max(share, fewest / counts[labels[row] + 1]),
  );
}

/** The first block of rows, or a sample of it. */
async function validationOf(training: Training, data: TrainingRows): Promise<Validation> {
  const { job } = training;
  const { store, layout } = data;
  const { rows: block } = await store.load(0);
  const classes = data.classes.length;
  const isWide = block.cols >= Math.max(Math.min(block.rows, GRAM_ROWS), 1024);
  const labels = data.labels.slice(0, block.rows);
  const folds = data.folds.slice(0, block.rows);
  const chosen = sampleOf(training, labels, classes, isWide ? GRAM_ROWS : VALIDATION_ROWS);
  const rows = chosen ? await job.run(chooseRows, { rows: block, chosen }) : block;
  const gram = isWide
    ? { depths: await gramsOf(job, rows, layout), mixed: sharedMatrix(rows.rows, rows.rows) }
    : undefined;
  return {
    rows,
    labels: chosen?.map((row) => labels[row]) ?? labels,
    folds: chosen?.map((row) => folds[row]) ?? folds,
    layout,
    classes,
    gram,
    centre: store.centre,
    population: store.rows,
  };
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

const calibrateScores = defineTask(
  import.meta.url,
  'calibrate',
  (_, input: { columns: Float32Array[]; labels: Int32Array } & CalibrationOptions) => {
    const scores = zeros(input.labels.length, input.columns.length);
    for (const [target, column] of input.columns.entries()) {
      for (const [row, score] of column.entries()) scores.data[row * scores.cols + target] = score;
    }
    return calibrate(scores, input.labels, input);
  },
);

/** `foldScorers` are the classifier's scorer, trained again without each of that many folds. */
export async function learnClassifier(training: Training, data: TrainingRows, folds = 0) {
  const { classes, hasBackground, store } = data;
  const validation = await validationOf(training, data);
  const selection = await selectSvms(training, validation);
  const { scales, offsets } = await training.job.run(calibrateScores, {
    columns: selection.map(({ best }) => best.scores),
    labels: validation.labels,
    hasBackground,
    balance: training.settings.balance,
  });
  const choices = selection.map(({ best: { depth, weight, cost } }) => ({ depth, weight, cost }));

  // A set has a problem for each class: one set for each depth, and one for each fold.
  const depths = range(selection[0].byDepth.length);
  const sets: Problem[][] = [
    ...depths.map((depth) =>
      selection.map(({ byDepth }, target) => ({ ...byDepth[depth], target })),
    ),
    ...range(folds).map((heldOut) =>
      choices.map((choice, target) => ({ ...choice, target, heldOut })),
    ),
  ];
  const solutions = await solveAll(training, data, validation, sets.flat());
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
  };
  return { classifier, foldScorers: solved.slice(depths.length).map(calibrated) };
}

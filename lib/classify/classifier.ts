// One-against-rest linear SVMs over the levels' outputs, with calibrated scores.

import type { Affine } from '../backend/backend.js';
import { type Matrix, range, takeRows, zeros } from '../maths/matrix.js';
import { Random, seedFor } from '../maths/random.js';
import { sharedFloats, stackRows } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import type { Training } from '../training.js';
import { type CalibrationOptions, calibrate, countLabels } from './calibration.js';
import { type Choice, columnsFor, type LevelColumns, sideCosts, writeCosts } from './problems.js';
import { selectSvms, type Validation } from './selection.js';
import type { RowStore } from './store.js';
import { solveSvm } from './svm.js';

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
  (_, { rows, chosen }: { rows: Matrix; chosen: Int32Array }) =>
    stackRows([takeRows(rows, chosen)]),
);

/** A sample of the first block, which gives each class an equal share as far as it can. */
async function validationOf(training: Training, data: TrainingRows): Promise<Validation> {
  const { store, layout } = data;
  const { rows } = await store.load(0);
  const classes = data.classes.length;
  const common = { layout, classes, centre: store.centre, population: store.rows };
  const labels = data.labels.slice(0, rows.rows);
  if (rows.rows <= VALIDATION_ROWS) {
    return { ...common, rows, labels, folds: data.folds.slice(0, rows.rows) };
  }
  const counts = countLabels(labels, classes);
  const random = new Random(seedFor(training.settings.seed, 'validation'));
  const share = VALIDATION_ROWS / rows.rows;
  // A rare class keeps at least this many rows, or all that it has.
  const fewest = training.settings.balance ? VALIDATION_ROWS / (4 * counts.length) : 0;
  const chosen = Int32Array.from(range(rows.rows)).filter(
    (row) => random.next() < Math.max(share, fewest / counts[labels[row] + 1]),
  );
  return {
    ...common,
    rows: await training.job.run(chooseRows, { rows, chosen }),
    labels: chosen.map((row) => labels[row]),
    folds: chosen.map((row) => data.folds[row]),
  };
}

/** Over several blocks, each is solved roughly in turn, with the others' multipliers held. */
const SOLVER = { whole: { tolerance: 0.02, epochs: 1000 }, block: { tolerance: 0.1, epochs: 10 } };
const MOST_PASSES = 12;

/** Solves each problem on all the rows, and returns its weights and then its bias. */
async function solveAll(
  training: Training,
  data: TrainingRows,
  problems: (Choice & { target: number })[],
) {
  const { job, settings } = training;
  const { store } = data;
  const counts = countLabels(data.labels, data.classes.length);
  const solutions = problems.map((problem) => {
    const columns = columnsFor(data.layout, problem);
    return {
      ...problem,
      columns,
      weights: sharedFloats(columns.width + 1),
      alphas: sharedFloats(store.rows),
    };
  });
  const passes = store.blocks > 1 ? MOST_PASSES : 1;
  const solver = store.blocks > 1 ? SOLVER.block : SOLVER.whole;
  let solved = 0;
  for (let pass = 0, isSettled = false; pass < passes && !isSettled; pass++) {
    isSettled = true;
    for (const block of range(store.blocks)) {
      const { rows, first } = await store.load(block);
      const labels = data.labels.subarray(first, first + rows.rows);
      const solve = ({ target, cost, columns, weights, alphas }: (typeof solutions)[0]) => {
        const sides = sideCosts(counts[target + 1], store.rows, settings.balance);
        const costs = writeCosts(labels, target, sides, cost, sharedFloats(rows.rows));
        const problem = {
          rows,
          isGram: false,
          isSquared: settings.loss === 'squared-hinge',
          ...columns,
          costs,
        };
        const state = { weights, alphas: alphas.subarray(first), lengths: sharedFloats(rows.rows) };
        return solveSvm(job, problem, state, {
          ...solver,
          seed: seedFor(settings.seed, pass, block),
        });
      };
      for await (const { history } of job.ordered(solutions, solve)) {
        isSettled &&= history.length <= 2;
        training.progress('fitting SVMs', ++solved, passes * store.blocks * solutions.length);
      }
    }
  }
  return solutions.map(({ weights }) => weights);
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

export async function learnClassifier(training: Training, data: TrainingRows): Promise<Classifier> {
  const { classes, hasBackground, store } = data;
  const validation = await validationOf(training, data);
  const selection = await selectSvms(training, validation);
  const { scales, offsets } = await training.job.run(calibrateScores, {
    columns: selection.map(({ best }) => best.scores),
    labels: validation.labels,
    hasBackground,
    balance: training.settings.balance,
  });

  const depths = selection[0].byDepth.length;
  const problems = selection.flatMap(({ byDepth }, target) =>
    byDepth.map((trial) => ({ ...trial, target })),
  );
  const solutions = await solveAll(training, data, problems);
  const calibrated = selection.map(({ best }, target) => {
    const solution = solutions[target * depths + best.depth].map((value) => value * scales[target]);
    solution[solution.length - 1] += offsets[target];
    return solution;
  });
  return {
    classes,
    choices: selection.map(({ best: { depth, weight, cost } }) => ({ depth, weight, cost })),
    scorer: affineOf(calibrated, store.centre),
    byDepth: range(depths).map((depth) =>
      affineOf(
        solutions.filter((_, index) => index % depths === depth),
        store.centre,
      ),
    ),
  };
}

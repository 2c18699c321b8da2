// Chooses each class's C and use of the levels, by cross-validation.

import type { SvmProblem } from '../../backend/backend.js';
import { argMax, type Matrix, mean, range, sum, zeros } from '../../base/matrix.js';
import { seedFor } from '../../base/random.js';
import type { Reporter } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { sharedFloats } from '../../runtime/shared.js';
import { calibrate } from '../calibration.js';
import { BACKGROUND, countLabels } from '../labels.js';
import { multiply } from '../projection.js';
import type { SvmSettings } from '../settings.js';
import { type Choice, gainOf, type LevelUse, sideCosts, writeCosts } from './problems.js';
import { emptyState, solveSvm } from './solver.js';
import { type Validation, viewOf } from './validation.js';

type View = Awaited<ReturnType<typeof viewOf>>;

/** C times a row's mean squared length. Each search climbs this until it has passed the best. */
const COSTS = range(9).map((step) => 4 ** (step - 5));

const SOLVER = { tolerance: 0.1, epochs: 200 };

const meanSquares = defineOperation(
  import.meta.url,
  'mean squares',
  (_, { data, rows, cols }: Matrix) => {
    const squares = new Float64Array(cols);
    const step = Math.ceil((rows * cols) / 2 ** 23); // A sample of the rows is enough.
    const count = Math.ceil(rows / step);
    for (let row = 0; row < rows; row += step) {
      for (let col = 0; col < cols; col++) squares[col] += data[row * cols + col] ** 2 / count;
    }
    return squares;
  },
);

/** Scores each row by the SVM that did not see it, and judges the scores. */
const judge = defineOperation(
  import.meta.url,
  'judge',
  (
    context,
    input: Pick<Validation, 'labels' | 'folds'> &
      View & { target: number; weights: Float32Array[] },
  ) => {
    const { rows, folds, weights } = input;
    const matrix = zeros(rows.cols, weights.length);
    for (const [fold, solution] of weights.entries()) {
      for (let col = 0; col < solution.length - 1; col++) {
        matrix.data[col * weights.length + fold] = solution[col];
      }
    }
    // Through a Gram matrix, a solution already is every row's product with the weights.
    const all = input.isGram ? matrix : multiply(context, rows, matrix);
    const scores = zeros(rows.rows, 1);
    for (const [row, fold] of folds.entries()) {
      scores.data[row] = all.data[row * all.cols + fold] + (weights[fold].at(-1) ?? 0);
    }
    const labels = input.labels.map((label) => (label === input.target ? 0 : BACKGROUND));
    const { loss } = calibrate(scores, labels, { hasBackground: true, balance: true });
    return { scores: scores.data, loss };
  },
);

export interface Trial extends Choice {
  loss: number;
  /** Each row's held-out score. */
  scores: Float32Array;
}

/** Tries rising costs for one class. Each fold's solution starts its next. */
async function regularisationPath(
  run: Reporter,
  settings: SvmSettings,
  data: Validation,
  target: number,
  { use, view }: { use: LevelUse; view: View },
  costs: number[],
) {
  const { job } = run;
  const { rows, labels, folds } = data;
  const positives = countLabels(labels, data.classes)[target + 1];
  const sides = sideCosts(positives, rows.rows, settings.balance);
  const states = range(folds[argMax(folds)] + 1).map(() => emptyState(rows.rows, view.width));
  const isSquared = settings.loss === 'squared-hinge';
  const problem: SvmProblem = { ...view, isSquared, costs: sharedFloats(rows.rows) };

  const trials: Trial[] = [];
  for (const cost of costs) {
    for (const [fold, state] of states.entries()) {
      writeCosts(labels, target, sides, cost, problem.costs);
      // A class's only image is never held out: without it there would be nothing to learn.
      for (let row = 0; row < rows.rows; row++) {
        if (folds[row] === fold && (!data.isLone[target] || labels[row] !== target))
          problem.costs[row] = 0;
      }
      await solveSvm(job, problem, state, {
        ...SOLVER,
        seed: seedFor(settings.seed, target, fold),
      });
    }
    const weights = states.map((state) => state.weights);
    trials.push({
      ...use,
      cost,
      ...(await job.run(judge, { ...view, labels, folds, target, weights })),
    });
    const [before, last] = trials.slice(-2);
    if (trials.length > 3 && last.loss > 1.02 * before.loss) break;
  }
  return trials;
}

/** For each class: its best trial at each depth, and which of those is the best of all. */
export type Selection = { byDepth: Trial[]; best: Trial }[];

export async function selectSvms(
  run: Reporter,
  settings: SvmSettings,
  data: Validation,
): Promise<Selection> {
  const { job } = run;
  const depths = range(Math.max(...data.layout.map(({ depth }) => depth)) + 1);
  const uses = depths.flatMap((depth) =>
    (depth === 0 ? [1] : settings.levelWeights).map((weight) => ({ depth, weight })),
  );

  const squares = await job.run(meanSquares, data.rows);
  const squaredLength = (use: LevelUse, ofColumns: Float64Array) =>
    sum(
      data.layout.map(
        ({ depth, start, end, gain = 1 }) =>
          gain * gainOf(use, depth) * sum(ofColumns.subarray(start, end)),
      ),
    ) || 1;
  function costsFor(use: LevelUse): number[] {
    if (typeof settings.cost === 'number') return [settings.cost];
    if (settings.cost === 'auto') return COSTS.map((cost) => cost / squaredLength(use, squares));
    return [
      1 /
        squaredLength(
          use,
          squares.map((square, col) => square + data.centre[col] ** 2),
        ),
    ];
  }

  const paths: Trial[][] = [];
  let searched = 0;
  for (const [index, use] of uses.entries()) {
    const view = await viewOf(job, data, use);
    const search = async (target: number) => {
      paths[target * uses.length + index] = await regularisationPath(
        run,
        settings,
        data,
        target,
        { use, view },
        costsFor(use),
      );
    };
    for await (const _ of job.ordered(range(data.classes), search)) {
      run.progress('cross-validating', ++searched, uses.length * data.classes);
    }
  }

  // One class's losses are noisy, so each trial is also judged by how it served all the classes.
  const lossAt = (target: number, use: number, step: number) => {
    const trials = paths[target * uses.length + use];
    return trials[Math.min(step, trials.length - 1)].loss;
  };
  const common = uses.map((_, use) =>
    COSTS.map((_, step) => mean(range(data.classes).map((target) => lossAt(target, use, step)))),
  );
  // More rows bear a little less cost each.
  const rescale = settings.cost === 'auto' ? Math.sqrt(data.rows.rows / data.population) : 1;
  return range(data.classes).map((target) => {
    const ranked = uses
      .flatMap((_, use) =>
        paths[target * uses.length + use].map((trial, step) => ({
          trial: { ...trial, cost: trial.cost * rescale },
          loss: trial.loss + common[use][step],
        })),
      )
      .sort((a, b) => a.loss - b.loss)
      .map(({ trial }) => trial);
    const byDepth = depths.map((depth) => ranked.find((trial) => trial.depth === depth) as Trial);
    return { byDepth, best: ranked[0] };
  });
}

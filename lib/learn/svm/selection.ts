// Chooses each class's C and use of the levels, by cross-validation.

import type { SvmProblem } from '../../backend/backend.js';
import { argMax, type Matrix, mean, range, sum, zeros } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import type { Job, Reporter } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { sharedFloats } from '../../runtime/shared.js';
import { calibrateBinary } from '../calibration.js';
import { multiply } from '../projection.js';
import type { SvmSettings } from '../settings.js';
import { type Choice, gainOf, type LevelUse, sideCosts, writeCosts } from './problems.js';
import { emptyState, solveSvm } from './solver.js';
import { type Validation, viewOf } from './validation.js';

/** The regularisation path: C times a row's mean squared length, from 1/1024 to 64. */
const COSTS = range(9).map((step) => 4 ** (step - 5));

/** The loss is nearly flat at the first few costs, so a path always goes this far... */
const MIN_STEPS = 4;
/** ...and then ends at a rise of the loss that is too large to be noise. */
const MAX_RISE = 1.02;

/** LIBLINEAR's default tolerance, which is enough to rank the choices. */
const SOLVER = { tolerance: 0.1, epochs: 200 };

/** With more classes, this many are searched, and all then choose from a shortlist. */
const MAX_SEARCHED = 32;
/** On a mix of textures, scenes and objects, three did as well as a full search, and one lost 5 points. */
const SHORTLIST = 3;

/** A sample of this many numbers is enough for the mean length of the rows. */
const SAMPLED_NUMBERS = 2 ** 23;

const meanSquares = defineOperation(
  import.meta.url,
  'mean squares',
  (_, { data, rows, cols }: Matrix) => {
    const squares = new Float64Array(cols);
    const step = Math.ceil((rows * cols) / SAMPLED_NUMBERS);
    const count = Math.ceil(rows / step);
    for (let row = 0; row < rows; row += step) {
      for (let col = 0; col < cols; col++) squares[col] += data[row * cols + col] ** 2 / count;
    }
    return squares;
  },
);

type View = Awaited<ReturnType<typeof viewOf>>;

/** Scores each row by the SVM that did not see it. The loss is that of the calibrated scores. */
const scoreHeldOut = defineOperation(
  import.meta.url,
  'score held out',
  (
    context,
    input: View & { folds: Int32Array; positives: Int32Array; weights: Float32Array[] },
  ) => {
    const { rows, folds, weights } = input;
    const matrix = zeros(rows.cols, weights.length);
    for (const [fold, solution] of weights.entries()) {
      for (let col = 0; col < solution.length - 1; col++)
        matrix.data[col * weights.length + fold] = solution[col];
    }
    // Through a Gram matrix, a solution already is every row's product with the weights.
    const all = input.isGram ? matrix : multiply(context, rows, matrix);
    const scores = new Float32Array(rows.rows);
    for (let row = 0; row < rows.rows; row++) {
      const own = weights[folds[row]];
      scores[row] = all.data[row * all.cols + folds[row]] + own[own.length - 1];
    }
    return { scores, loss: calibrateBinary(scores, input.positives, true).loss };
  },
);

interface Trial {
  loss: number;
  /** Each row's held-out score. */
  scores: Float32Array;
}

/** Tries rising costs for one class. Each fold's solution is the warm start of its next. */
async function regularisationPath(
  job: Job,
  settings: SvmSettings,
  data: Validation,
  view: View,
  target: number,
  costs: number[],
) {
  const { rows, folds } = data;
  const positives = data.positives[target];
  const sides = sideCosts(positives.length, rows.rows, settings.balance);
  const states = range(folds[argMax(folds)] + 1).map(() => emptyState(rows.rows, view.width));
  const isSquared = settings.loss === 'squared-hinge';
  const problem: SvmProblem = { ...view, isSquared, costs: sharedFloats(rows.rows) };

  const trials: Trial[] = [];
  for (const cost of costs) {
    for (const [fold, state] of states.entries()) {
      writeCosts(problem.costs, positives, sides, cost);
      for (let row = 0; row < rows.rows; row++) {
        // A class's only image is never held out: without it there would be nothing to learn.
        const stays = data.isLone[target] && problem.costs[row] > 0;
        if (folds[row] === fold && !stays) problem.costs[row] = 0;
      }
      await solveSvm(job, problem, state, {
        ...SOLVER,
        seed: seedFor(settings.seed, target, fold),
      });
    }
    const weights = states.map((state) => state.weights);
    trials.push(await job.run(scoreHeldOut, { ...view, folds, positives, weights }));
    const [before, last] = trials.slice(-2);
    if (trials.length >= MIN_STEPS && last.loss > MAX_RISE * before.loss) break;
  }
  return trials;
}

/** The costs to try under one use of the levels. `squares` are the columns' mean squares. */
function costsFor(
  { cost }: SvmSettings,
  { layout, centre }: Validation,
  use: LevelUse,
  squares: Float64Array,
) {
  if (typeof cost === 'number') return [cost];
  const squaredLength = (ofColumns: Float64Array) =>
    sum(
      layout.map(
        ({ depth, start, end, gain = 1 }) =>
          gain * gainOf(use, depth) * sum(ofColumns.subarray(start, end)),
      ),
    ) || 1;
  if (cost === 'auto') return COSTS.map((one) => one / squaredLength(squares));
  // SVM-light's rule, on the rows as they were before they were centred.
  return [1 / squaredLength(squares.map((square, col) => square + centre[col] ** 2))];
}

/** A seeded sample of the classes, of which those that can be held out come first. */
function classesToSearch({ isLone }: Validation, seed: number): number[] {
  const all = range(isLone.length);
  if (all.length <= MAX_SEARCHED) return all;
  return new Random(seedFor(seed, 'classes'))
    .shuffle(all)
    .sort((a, b) => Number(isLone[a]) - Number(isLone[b]))
    .slice(0, MAX_SEARCHED);
}

/** A use of the levels at one cost, with the trial of each class whose path got so far. */
interface Candidate extends Choice {
  trials: (Trial | undefined)[];
  /** Over the searched classes. */
  meanLoss: number;
}

/** One class's losses are noisy, so each trial is also judged by how it served all the classes. */
const lossOf = ({ trials, meanLoss }: Candidate, target: number) =>
  (trials[target]?.loss ?? Number.MAX_VALUE) + meanLoss;

/**
 * The share of the loss that a further entry must save. An entry costs a cross-validation of every
 * class, so the bar rises with their number. It stays below the 15% that a mix of kinds of image saves.
 */
const minGainFor = (classes: number) => Math.min(classes / 20_000, 0.1);

/** The candidates that between them serve the searched classes best, chosen greedily. */
function shortlistOf(candidates: Candidate[], classes: number): Candidate[] {
  const searched = range(candidates[0].trials.length);
  const lossWith = (some: Candidate[]) =>
    sum(searched.map((target) => Math.min(...some.map((one) => lossOf(one, target)))));
  const shortlist: Candidate[] = [];
  while (shortlist.length < SHORTLIST) {
    const losses = candidates.map((one) => lossWith([...shortlist, one]));
    const best = argMax(losses.map((loss) => -loss));
    if (losses[best] > (1 - minGainFor(classes)) * lossWith(shortlist)) break;
    shortlist.push(candidates[best]);
  }
  return candidates.filter((one) => shortlist.includes(one));
}

export interface Selection {
  /** The best choice of all, and each row's held-out score under it. */
  best: Choice;
  scores: Float32Array;
  /** The best at each depth. */
  byDepth: Choice[];
}

/** Gives a selection for each class. */
export async function selectSvms(
  run: Reporter,
  settings: SvmSettings,
  data: Validation,
): Promise<Selection[]> {
  const { job } = run;
  const depths = range(Math.max(...data.layout.map(({ depth }) => depth)) + 1);
  const squares = await job.run(meanSquares, data.rows);
  const uses = depths
    .flatMap((depth) =>
      (depth === 0 ? [1] : settings.levelWeights).map((weight) => ({ depth, weight })),
    )
    .map((use) => ({ use, costs: costsFor(settings, data, use, squares) }));
  const classes = range(data.positives.length);
  const searched = classesToSearch(data, settings.seed);
  const isSampled = searched.length < classes.length;

  let done = 0;
  let total = uses.length * searched.length;
  async function pathsOf(targets: number[], use: LevelUse, costs: number[]) {
    const view = await viewOf(job, data, use);
    const paths: Trial[][] = [];
    const follow = (target: number) => regularisationPath(job, settings, data, view, target, costs);
    for await (const path of job.ordered(targets, follow)) {
      paths.push(path);
      run.progress('cross-validating', ++done, total);
    }
    return paths;
  }

  const candidates: Candidate[] = [];
  for (const { use, costs } of uses) {
    const paths = await pathsOf(searched, use, costs);
    for (const [step, cost] of costs.entries()) {
      const meanLoss = mean(paths.map((path) => path[Math.min(step, path.length - 1)].loss));
      candidates.push({ ...use, cost, trials: paths.map((path) => path[step]), meanLoss });
    }
  }
  if (isSampled) {
    const shortlist = Map.groupBy(
      shortlistOf(candidates, classes.length),
      ({ depth, weight }) => `${depth} ${weight}`,
    );
    total += shortlist.size * classes.length;
    for (const candidate of candidates) candidate.trials = [];
    for (const alike of shortlist.values()) {
      const paths = await pathsOf(
        classes,
        alike[0],
        alike.map(({ cost }) => cost),
      );
      for (const [step, candidate] of alike.entries())
        candidate.trials = paths.map((path) => path[step]);
    }
    // At a depth where a class has no trial, it takes the candidate that served the others best.
    candidates.sort((a, b) => a.meanLoss - b.meanLoss);
  }

  // C weighs a sum over the rows, and its best value falls about as the root of their number.
  const rescale = settings.cost === 'auto' ? Math.sqrt(data.rows.rows / data.population) : 1;
  const choiceOf = ({ depth, weight, cost }: Candidate) => ({
    depth,
    weight,
    cost: cost * rescale,
  });
  return classes.map((target) => {
    const ranked = candidates.toSorted((a, b) => lossOf(a, target) - lossOf(b, target));
    return {
      best: choiceOf(ranked[0]),
      scores: (ranked[0].trials[target] as Trial).scores,
      byDepth: depths.map((depth) =>
        choiceOf(ranked.find((one) => one.depth === depth) as Candidate),
      ),
    };
  });
}

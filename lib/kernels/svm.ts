import type { Affine, SvmProblem } from '../backend/backend.js';
import { sideCosts } from '../classify/problems.js';
import { emptyState, solveSvm } from '../classify/svm.js';
import { HyperfeaturesError, invalid } from '../errors.js';
import type { Matrix } from '../maths/matrix.js';
import {
  type CallOptions,
  flag,
  integer,
  jobForCall,
  number,
  parseOptions,
  runShape,
  seed,
} from '../options.js';
import type { RunOptions } from '../runtime/job.js';
import { sharedFloats } from '../runtime/shared.js';
import { defineTask, move } from '../runtime/task.js';
import { settingsShape } from '../settings.js';
import { project } from '../stages/projection.js';
import { type FitReport, startFit } from './fitting.js';
import { type Block, badRow, checkMatrix, mapRows } from './rows.js';

export interface SvmOptions extends RunOptions {
  /** C, the weight of the loss against |w|² / 2. Default: 1. */
  cost?: number;
  /** Default: 'squared-hinge'. */
  loss?: 'squared-hinge' | 'hinge';
  /** Whether each side's costs are scaled so that it weighs half. Default: false. */
  balance?: boolean;
  /** The most epochs. Default: 1000. */
  iterations?: number;
  /** The span of the projected gradients at which to stop, as in LIBLINEAR. Default: 0.001. */
  tolerance?: number;
  seed?: number;
}

export interface Svm extends FitReport {
  weights: Float32Array;
  /** The weight of a constant column of ones, and so penalised like the others. */
  bias: number;
  /** The primal objective. */
  objective: number;
  /** Each row's w . x + b. */
  scores(rows: Matrix, options?: CallOptions): Promise<Float32Array>;
}

const scoreBlock = defineTask(
  import.meta.url,
  'score',
  (context, { parameters, rows, first }: Block<Affine>) => {
    const scores = project(context, parameters, rows).data.slice();
    const bad = scores.findIndex((score) => !Number.isFinite(score));
    if (bad >= 0) throw badRow('the rows', first + bad);
    return move(scores);
  },
);

const shape = {
  ...runShape,
  cost: number(1e-12, 1e12).default(1),
  loss: settingsShape.loss.default('squared-hinge'),
  balance: flag().default(false),
  iterations: integer(1, 1e7).default(1000),
  tolerance: number(0, 10).default(1e-3),
  seed: seed.default(0),
};

/** Each row's C, negated for a negative example. */
function costsOf(
  labels: ArrayLike<number | boolean>,
  rows: number,
  cost: number,
  balance: boolean,
) {
  if (labels?.length !== rows)
    throw invalid('the labels', `${rows}, one a row`, labels, 'INVALID_DATA');
  const costs = sharedFloats(rows);
  let positives = 0;
  for (let row = 0; row < rows; row++) {
    const label = Number(labels[row]);
    if (label !== 1 && label !== 0 && label !== -1) {
      throw invalid(`label ${row}`, '1, or else -1 or 0', labels[row], 'INVALID_DATA');
    }
    costs[row] = label;
    positives += Number(label === 1);
  }
  if (positives === 0 || positives === rows) {
    throw new HyperfeaturesError('INVALID_LABELS', 'An SVM needs both positive and negative rows');
  }
  const { positive, negative } = sideCosts(positives, rows, balance);
  for (let row = 0; row < rows; row++)
    costs[row] = cost * (costs[row] === 1 ? positive : -negative);
  return costs;
}

/**
 * A two-class linear SVM, by dual coordinate descent. A label of 1 or true is positive. `history`
 * is the span of the projected gradients in each epoch.
 *
 * @example
 * const svm = await fitSvm(features, labels, { cost: 1 });
 * const scores = await svm.scores(features);
 */
export async function fitSvm(
  matrix: Matrix,
  labels: ArrayLike<number | boolean>,
  options?: SvmOptions,
): Promise<Svm> {
  const parsed = parseOptions(shape, options);
  const costs = costsOf(labels, checkMatrix('the rows', matrix).rows, parsed.cost, parsed.balance);
  const { job, lasting, rows } = await startFit(matrix, { ...parsed, k: 1, iterations: 0 });
  const { cols } = rows;
  const isSquared = parsed.loss === 'squared-hinge';
  const problem: SvmProblem = { rows, isGram: false, isSquared, width: cols, costs };
  const state = emptyState(rows.rows, cols);
  const { history, converged } = await solveSvm(job, problem, state, {
    ...parsed,
    epochs: parsed.iterations,
  });

  const weights = state.weights.slice(0, cols);
  const affine = {
    weights: { data: weights.slice(), rows: cols, cols: 1 },
    bias: state.weights.slice(cols),
  };
  const layout = { cost: 16 * cols, width: 1, Out: Float32Array };
  let objective = state.weights.reduce((total, weight) => total + weight ** 2 / 2, 0);
  for (const [row, score] of (await mapRows(job, scoreBlock, affine, rows, layout)).entries()) {
    const slack = Math.max(0, 1 - Math.sign(costs[row]) * score);
    objective += Math.abs(costs[row]) * (isSquared ? slack * slack : slack);
  }
  return {
    weights,
    bias: affine.bias[0],
    objective,
    history,
    converged,
    scores: async (given, call) =>
      mapRows(
        jobForCall(lasting, call),
        scoreBlock,
        affine,
        checkMatrix('the rows', given, { cols }),
        layout,
      ),
  };
}

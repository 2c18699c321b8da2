import { MAX_SQUARED_LENGTH, type SvmProblem, type SvmState } from '../backend/backend.js';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { type Matrix, sliceRows } from '../base/matrix.js';
import {
  type CallOptions,
  flag,
  integer,
  number,
  parseOptions,
  runShape,
  seed,
} from '../base/options.js';
import { BLOCK_COST } from '../learn/learner.js';
import { SVM } from '../learn/settings.js';
import { sideCosts } from '../learn/svm/problems.js';
import { emptyState, solveSvm } from '../learn/svm/solver.js';
import { Job, jobForCall, type RunOptions } from '../runtime/job.js';
import { defineOperation, move } from '../runtime/operation.js';
import { sharedFloats } from '../runtime/shared.js';
import { recycle } from '../runtime/spare.js';
import { type Block, defineBlockOperation, mapRows } from './blocks.js';
import type { FitReport } from './fitting.js';
import { badRow, checkMatrix, sharedRows } from './rows.js';

export interface SvmOptions extends RunOptions {
  /** C, the weight of the loss against |w|² / 2. Default: 1. */
  cost?: number;
  /** Default: 'squared-hinge'. */
  loss?: 'squared-hinge' | 'hinge';
  /** Whether the costs are scaled so that both classes weigh the same. Default: false. */
  balance?: boolean;
  /** The maximum number of epochs. Default: 1000. */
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

const scoreBlock = defineBlockOperation(
  import.meta.url,
  'score',
  ({ backend }, { parameters: weights, rows, first }: Block<Float32Array>) => {
    const scores = new Float32Array(rows.rows);
    backend.svmScores(rows, weights, scores);
    const bad = scores.findIndex((score) => !Number.isFinite(score));
    if (bad >= 0) throw badRow('the rows', first + bad);
    return move(scores);
  },
);

/** The loss on a block of training rows. It throws for a row that the solver could not use. */
const lossOfBlock = defineOperation(
  import.meta.url,
  'loss',
  (context, input: { problem: SvmProblem; state: SvmState; first: number; count: number }) => {
    const { problem, state, first, count } = input;
    const rows = sliceRows(problem.rows, first, first + count);
    const scores = context.floats('scores', rows.rows);
    context.backend.svmScores(rows, state.weights, scores);
    let loss = 0;
    for (let row = 0; row < rows.rows; row++) {
      if (!(state.lengths[first + row] < MAX_SQUARED_LENGTH)) throw badRow('the rows', first + row);
      const cost = problem.costs[first + row];
      const slack = Math.max(0, 1 - Math.sign(cost) * scores[row]);
      loss += Math.abs(cost) * (problem.isSquared ? slack * slack : slack);
    }
    return loss;
  },
);

/** The solver is memory-bound: this is roughly the time to read a row, in multiply-adds. */
const costOfARow = (cols: number) => 8 * (cols + 100);
/** A guess, used only to decide whether the fit is small enough to run inline. */
const USUAL_EPOCHS = 20;

async function objectiveOf(job: Job, problem: SvmProblem, state: SvmState): Promise<number> {
  const count = Math.ceil(BLOCK_COST / costOfARow(problem.width));
  let objective = 0;
  for (const weight of state.weights) objective += weight ** 2 / 2;
  for (let first = 0; first < problem.rows.rows; first += count) {
    objective += await job.run(lossOfBlock, { problem, state, first, count });
  }
  return objective;
}

const shape = {
  ...runShape,
  cost: number(1e-12, 1e12).default(1),
  loss: SVM.settings.loss.schema.default('squared-hinge'),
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
  if (labels?.length !== rows) {
    throw invalid('the labels', `${rows}, one a row`, labels, 'INVALID_DATA');
  }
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
  for (let row = 0; row < rows; row++) {
    costs[row] = cost * (costs[row] === 1 ? positive : -negative);
  }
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
  const given = checkMatrix('the rows', matrix);
  const { cols } = given;
  const costs = costsOf(labels, given.rows, parsed.cost, parsed.balance);
  const lasting = Job.start(parsed);
  const job = lasting.sized(USUAL_EPOCHS * given.rows * costOfARow(cols));
  const isSquared = parsed.loss === 'squared-hinge';
  const state = emptyState(given.rows, cols);
  const rows = await sharedRows(given);
  const problem: SvmProblem = { rows, isGram: false, isSquared, width: cols, costs };
  const solved = await solveSvm(job, problem, state, { ...parsed, epochs: parsed.iterations });
  const report = { ...solved, objective: await objectiveOf(job, problem, state) };
  recycle(rows.data);

  const { weights } = state;
  const layout = { cost: costOfARow(cols), width: 1, Out: Float32Array };
  return {
    weights: weights.slice(0, cols),
    bias: weights[cols],
    ...report,
    async scores(others, call) {
      const input = checkMatrix('the rows', others, { cols });
      return mapRows(jobForCall(lasting, call), scoreBlock, weights, input, layout);
    },
  };
}

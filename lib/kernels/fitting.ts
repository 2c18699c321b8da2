// What the fits of `hyperfeatures/kernels` share.

import { invalid } from '../base/errors.js';
import { copyMatrix, MAX_MAGNITUDE, type Matrix, mean, rowOf, sum } from '../base/matrix.js';
import { integer, number, runShape, seed } from '../base/options.js';
import { blockRows } from '../learn/learner.js';
import { seedCentres } from '../learn/seeding.js';
import { Job, type RunOptions } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import type { Block } from './blocks.js';
import { checkFinite, checkMatrix, checkSize, numberedBlocks, sharedRows } from './rows.js';

export interface FitOptions extends RunOptions {
  /** The number of clusters, components or topics. */
  k: number;
  /** The maximum number of rounds. Default: 100. */
  iterations?: number;
  /** The objective's relative change at which to stop; 0 runs every round. Default: 1e-4. */
  tolerance?: number;
  /** Default: 0. */
  seed?: number;
}

export interface FitReport {
  /** The objective at the start of each round. */
  history: number[];
  /** Whether the tolerance was met before the rounds ran out. */
  converged: boolean;
}

export const fitShape = {
  ...runShape,
  k: integer(1, 2 ** 20),
  iterations: integer(0, 1e6).default(100),
  tolerance: number(0, 1).default(1e-4),
  seed: seed.default(0),
};

/** Checks the values of a block, and estimates their variance from the distances to one row. */
const screenBlock = defineOperation(
  import.meta.url,
  'screen',
  (context, { parameters: name, rows, first }: Block<string>) => {
    const distances = context.floats('distances', rows.rows);
    const centre = { data: rowOf(rows, 0), rows: 1, cols: rows.cols };
    context.backend.squaredDistances(centre, rows, distances);
    checkFinite(name, centre, first);
    // A value out of range shows in its row's distance, so the slow scan is seldom needed.
    const total = sum(distances);
    if (!(total < MAX_MAGNITUDE ** 2)) checkFinite(name, rows, first);
    return total / (2 * rows.rows * rows.cols);
  },
);

/** Roughly the multiply-adds that take as long as checking one value. */
const COST_PER_CHECKED_VALUE = 64;

/** Checks a matrix's values and shares it. `spread` is roughly a column's variance. */
export async function checkRows(job: Job, name: string, matrix: Matrix) {
  const rows = await sharedRows(matrix);
  const size = blockRows(COST_PER_CHECKED_VALUE * rows.cols);
  const blocks = numberedBlocks(rows, size).map((block) => ({ ...block, parameters: name }));
  return { rows, spread: mean(await job.all(screenBlock, blocks)) };
}

/**
 * Checks and shares the rows. `job` runs the fit, inline if it is small, and `lasting` runs later
 * calls on the result.
 */
export async function startFit(
  given: Matrix,
  options: RunOptions & { k: number; iterations: number },
  costOfARound = 4,
) {
  const matrix = checkMatrix('the rows', given);
  if (matrix.rows === 0) throw invalid('the rows', 'at least one', 0, 'INVALID_DATA');
  checkSize('k x cols', 2 * options.k + 1, matrix.cols);
  const lasting = Job.start(options);
  // A rough cost. The additions to k and to the iterations allow for fixed costs, such as seeding.
  const job = lasting.sized(
    costOfARound * matrix.data.length * (options.k + 16) * (options.iterations + 10),
  );
  return { job, lasting, ...(await checkRows(job, 'the rows', matrix)) };
}

/** A caller's starting matrix, checked and copied. */
export function startingMatrix(name: string, given: Matrix, rows: number, cols: number): Matrix {
  const matrix = checkMatrix(name, given, { rows, cols });
  checkFinite(name, matrix);
  return copyMatrix(matrix);
}

/** The caller's `init`, or else centres from k-means++. */
export async function startingCentres(
  job: Job,
  rows: Matrix,
  k: number,
  seed: number,
  init?: Matrix,
) {
  if (init) return startingMatrix('init', init, k, rows.cols);
  if (k > rows.rows) throw invalid('k', `at most the number of rows, ${rows.rows}`, k);
  return seedCentres(job, rows, k, seed);
}

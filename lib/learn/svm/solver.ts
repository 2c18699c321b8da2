// The linear SVM's solver: shrinking and stopping, around the backend's one epoch.

import type { ActiveSet, Backend, SvmProblem, SvmState } from '../../backend/backend.js';
import { seedFor } from '../../base/random.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { sharedFloats, sharedIntegers } from '../../runtime/shared.js';

export interface SolverOptions {
  /** Stops when the projected gradients span less than this, as in LIBLINEAR. */
  tolerance: number;
  /** The most epochs. */
  epochs: number;
  seed: number;
}

interface Progress {
  /** Its rows are in shared memory. */
  active: ActiveSet;
  /** How many rows have a cost, or undefined before they are listed. */
  total?: number;
  epochs: number;
}

const MAX_OPERATION_COST = 5e7;
const UNBOUNDED = { least: Number.NEGATIVE_INFINITY, most: Number.POSITIVE_INFINITY };

function listRows(costs: Float32Array, active: ActiveSet): number {
  for (let row = 0; row < costs.length; row++) {
    if (costs[row] !== 0) active.rows[active.count++] = row;
  }
  return active.count;
}

/** A class is rare below this share of the rows. Its warm-up has about so many negatives, and epochs. */
const WARM_UP = { maxShare: 1 / 128, negatives: 256, epochs: 12 };

/**
 * From a cold start, a rare class needs a dozen epochs over all the rows before most can be shrunk
 * away. Epochs over its positives and a sample of the negatives get as far, at a fraction of the cost.
 */
function warmUp(
  backend: Backend,
  problem: SvmProblem,
  state: SvmState,
  all: ActiveSet,
  seed: number,
) {
  const listed = all.rows.subarray(0, all.count);
  const step = Math.floor(all.count / WARM_UP.negatives);
  if (step < 4 || listed.some((row) => state.alphas[row] !== 0)) return;
  const rows = listed.filter((row, at) => problem.costs[row] > 0 || at % step === 0);
  if (rows.length - all.count / step > WARM_UP.maxShare * all.count) return;
  const sample = { rows, count: rows.length, ...UNBOUNDED };
  for (let epoch = 1; epoch <= WARM_UP.epochs; epoch++) {
    backend.svmEpoch(problem, state, sample, seedFor(seed - epoch));
  }
}

const advance = defineOperation(
  import.meta.url,
  'advance',
  (context, input: { problem: SvmProblem; state: SvmState; options: SolverOptions } & Progress) => {
    const { problem, state, options, active } = input;
    const total = input.total ?? listRows(problem.costs, active);
    const firstSeed = seedFor(options.seed);
    if (input.epochs === 0) warmUp(context.backend, problem, state, active, firstSeed);
    const spans: number[] = [];
    let { epochs } = input;
    let converged = false;
    for (let work = 0; work < MAX_OPERATION_COST && epochs < options.epochs && !converged;) {
      const isWhole = active.count === total;
      work += 1000 + active.count * (problem.width + 100);
      context.backend.svmEpoch(problem, state, active, seedFor(firstSeed + epochs));
      epochs++;
      spans.push(Math.max(active.most - active.least, 0));
      if (active.most - active.least > options.tolerance) continue;
      // The rows in play are done. That is the end only if none had been set aside.
      converged = isWhole;
      Object.assign(active, { count: total, ...UNBOUNDED });
    }
    return { progress: { active, total, epochs }, spans, converged };
  },
);

export const emptyState = (rows: number, width: number): SvmState => ({
  weights: sharedFloats(width + 1),
  alphas: sharedFloats(rows),
  lengths: sharedFloats(rows),
});

/**
 * Improves `state`, which may be the solution at smaller costs. Rows with a cost of zero are left
 * out. All arrays are in shared memory.
 */
export async function solveSvm(
  job: Job,
  problem: SvmProblem,
  state: SvmState,
  options: SolverOptions,
) {
  const active = { rows: sharedIntegers(problem.rows.rows), count: 0, ...UNBOUNDED };
  const { tolerance, epochs, seed } = options;
  const history: number[] = [];
  let progress: Progress = { active, epochs: 0 };
  let converged = false;
  while (!converged && history.length < epochs) {
    const input = { problem, state, options: { tolerance, epochs, seed }, ...progress };
    const step = await job.run(advance, input);
    for (const span of step.spans) history.push(span);
    ({ progress, converged } = step);
  }
  return { history, converged };
}

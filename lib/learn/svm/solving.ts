// Solves the chosen SVMs on all the rows.

import { range } from '../../base/matrix.js';
import { seedFor } from '../../base/random.js';
import type { Reporter } from '../../runtime/job.js';
import { sharedFloats } from '../../runtime/shared.js';
import { rowsOfClasses } from '../labels.js';
import type { SvmSettings } from '../settings.js';
import { weightsFromDual } from './gram.js';
import { type Choice, columnsFor, sideCosts, writeCosts } from './problems.js';
import { emptyState, solveSvm } from './solver.js';
import type { TrainingSet } from './training-set.js';
import { type Validation, viewOf } from './validation.js';

export interface Problem extends Choice {
  /** The class. */
  target: number;
  /** A fold to leave out. */
  heldOut?: number;
}

/** Over several blocks, each is solved roughly in turn, with the others' multipliers held. */
const SOLVER = { whole: { tolerance: 0.02, epochs: 1000 }, block: { tolerance: 0.1, epochs: 10 } };
/** Over the blocks. Each reads the whole temporary file. */
const MAX_PASSES = 12;

/** Returns each problem's weights, followed by its bias. */
export async function solveAll(
  run: Reporter,
  settings: SvmSettings,
  data: TrainingSet,
  validation: Validation,
  problems: Problem[],
) {
  const { job } = run;
  const { store, folds } = data;
  const positives = rowsOfClasses(data, data.classes.length);
  const isSquared = settings.loss === 'squared-hinge';
  const solutions = problems.map((problem) => {
    const columns = columnsFor(validation.layout, problem);
    return {
      ...problem,
      columns,
      weights: sharedFloats(columns.width + 1),
      alphas: sharedFloats(store.rows),
    };
  });
  type Solution = (typeof solutions)[number];

  function costsOf({ target, cost, heldOut }: Problem, first: number, count: number): Float32Array {
    const sides = sideCosts(positives[target].length, store.rows, settings.balance);
    const costs = writeCosts(sharedFloats(count), positives[target], sides, cost, first);
    for (let row = 0; row < count; row++) if (folds[first + row] === heldOut) costs[row] = 0;
    return costs;
  }

  let solved = 0;
  const report = (passes: number) =>
    run.progress('fitting SVMs', ++solved, passes * solutions.length);

  async function solveThroughGram(): Promise<void> {
    const { rows } = validation;
    const keyOf = ({ depth, weight }: Problem) => `${depth} ${weight}`;
    for (const key of new Set(solutions.map(keyOf))) {
      const alike = solutions.filter((solution) => keyOf(solution) === key);
      const view = await viewOf(job, validation, alike[0]);
      const solve = async (solution: Solution) => {
        const costs = costsOf(solution, 0, rows.rows);
        const state = emptyState(rows.rows, view.width);
        await solveSvm(job, { ...view, isSquared, costs }, state, {
          ...SOLVER.whole,
          seed: settings.seed,
        });
        const { weights, columns } = solution;
        await job.run(weightsFromDual, {
          rows,
          alphas: state.alphas,
          costs,
          gains: columns.gains,
          weights,
        });
      };
      await job.each(alike, solve, () => report(1));
    }
  }

  async function solveByBlocks(): Promise<void> {
    const passes = store.blocks > 1 ? MAX_PASSES : 1;
    const solver = store.blocks > 1 ? SOLVER.block : SOLVER.whole;
    for (let pass = 0, isSettled = false; pass < passes && !isSettled; pass++) {
      isSettled = true;
      for (const block of range(store.blocks)) {
        const { rows, first } = await store.load(block);
        const solve = (solution: Solution) => {
          const { columns, weights, alphas } = solution;
          const problem = {
            rows,
            isGram: false,
            isSquared,
            ...columns,
            costs: costsOf(solution, first, rows.rows),
          };
          const state = {
            weights,
            alphas: alphas.subarray(first),
            lengths: sharedFloats(rows.rows),
          };
          return solveSvm(job, problem, state, {
            ...solver,
            seed: seedFor(settings.seed, pass, block),
          });
        };
        for await (const { history } of job.ordered(solutions, solve)) {
          isSettled &&= history.length <= 2;
          report(passes * store.blocks);
        }
      }
    }
  }

  const hasAllProducts = validation.gram && validation.rows.rows === store.rows;
  await (hasAllProducts ? solveThroughGram() : solveByBlocks());
  return solutions.map(({ weights }) => weights);
}

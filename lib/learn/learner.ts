// The one training loop. A learned stage says how a block of rows adds to its sufficient
// statistics, and how their total updates its parameters. Blocks have a size that depends only on
// the problem and are summed in order, so the result is the same on any number of threads.

import { blocksOf, clamp, type Rows, range } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { sharedDoubles, sharedFloats, sharedIntegers } from '../runtime/shared.js';

interface LearnerDefinition<Parameters> {
  /** How many statistics there are. */
  size(parameters: Parameters): number;
  /** Roughly the multiply-adds that one row costs. */
  cost(parameters: Parameters): number;
  /**
   * Adds a block's statistics to `sums`, and returns its part of the objective. `first` is the
   * index of the block's first row.
   */
  accumulate(
    context: Context,
    parameters: Parameters,
    rows: Rows,
    sums: Float32Array,
    first: number,
  ): number;
  /**
   * For online learning: adds the sufficient statistics that `rows` rows would have if they were
   * distributed exactly as the parameters say.
   */
  recall?(parameters: Parameters, sums: Float64Array, rows: number): void;
  /** New parameters from the statistics of `rows` rows. */
  update(
    context: Context,
    parameters: Parameters,
    sums: Float64Array,
    rows: number,
  ): Parameters | Promise<Parameters>;
}

export interface Block {
  rows: Rows;
  first: number;
  /** Where its statistics go. */
  sums: Float32Array;
}

/** One operation's share of a pass. */
export interface Share<Parameters> {
  parameters: Parameters;
  blocks: Block[];
  /** Shared memory, set to 1 once nobody wants the results. */
  abandoned: Int32Array;
}

export function defineLearner<Parameters>(
  module: string,
  name: string,
  definition: LearnerDefinition<Parameters>,
) {
  return {
    ...definition,
    accumulateOperation: defineOperation(
      module,
      `${name} accumulate`,
      (context, { parameters, blocks, abandoned }: Share<Parameters>) =>
        blocks.map(({ rows, sums, first }) =>
          Atomics.load(abandoned, 0)
            ? 0
            : definition.accumulate(context, parameters, rows, sums.fill(0), first),
        ),
    ),
    updateOperation: defineOperation(
      module,
      `${name} update`,
      (context, input: { parameters: Parameters; totals: Float64Array; rows: number }) =>
        definition.update(context, input.parameters, input.totals, input.rows),
    ),
  };
}

export type Learner<Parameters> = ReturnType<typeof defineLearner<Parameters>>;

/** Adds the statistics of blocks to `totals`, in order. */
export const addBlocks = defineOperation(
  import.meta.url,
  'add blocks',
  (_, { slots, totals }: { slots: Float32Array[]; totals: Float64Array }) => {
    for (const sums of slots) {
      for (let index = 0; index < totals.length; index++) totals[index] += sums[index];
    }
  },
);

/** More rows than this are too many for float32 sums. */
const MAX_BLOCK_ROWS = 8192;

/**
 * The maximum multiply-adds in an operation of several blocks: some tens of milliseconds. The
 * TypeScript backend is so much slower that its operations get one block each.
 */
const MAX_OPERATION_COST = { native: 4e9, typescript: 0 };

/** The multiply-adds that a block aims for: some milliseconds of the native backend. */
export const BLOCK_COST = 4e8;

/** However costly a row is, a block has this many to share its fixed costs. */
const MIN_BLOCK_ROWS = 48;

/** The rows in a block, given the multiply-adds that one row costs. */
export const blockRows = (cost: number) =>
  clamp(Math.floor(BLOCK_COST / cost), MIN_BLOCK_ROWS, MAX_BLOCK_ROWS);

/**
 * As {@link blockRows}, for blocks that each produce statistics as large as `rowsOfStatistics`
 * rows. A block gets up to four times that many rows, or summing its statistics would cost more
 * than computing them.
 */
export function summedBlockRows(job: Job, cost: number, rowsOfStatistics: number): number {
  const affordable = (2 * MAX_OPERATION_COST[job.backend.name]) / cost;
  return Math.max(
    blockRows(cost),
    Math.floor(Math.min(4 * rowsOfStatistics, affordable, MAX_BLOCK_ROWS)),
  );
}

/** Bounds the memory of the blocks' statistics that wait to be summed: 32 MB of floats. */
const MAX_PENDING_STATISTICS = 2 ** 23;

/** Sums a learner's statistics over rows in shared memory, and reuses its buffers on every pass. */
export class Accumulator<Parameters> {
  readonly #slots: Float32Array[] = [];
  readonly #abandoned = sharedIntegers(1);
  readonly totals: Float64Array;

  constructor(
    private readonly job: Job,
    private readonly learner: Learner<Parameters>,
    start: Parameters,
  ) {
    this.totals = sharedDoubles(learner.size(start));
  }

  /** Sets {@link totals}, and returns the objective. */
  async over(rows: Rows, parameters: Parameters): Promise<number> {
    const { job, learner, totals } = this;
    const cost = learner.cost(parameters);
    const size = summedBlockRows(job, cost, totals.length / rows.cols);
    const blocks = blocksOf(rows, size);
    const wave = Math.max(job.threads, Math.floor(MAX_PENDING_STATISTICS / totals.length));
    let objective = 0;
    totals.fill(0);
    for (let done = 0; done < blocks.length; done += wave) {
      const placed = blocks.slice(done, done + wave).map((block, slot): Block => {
        this.#slots[slot] ??= sharedFloats(totals.length);
        return { rows: block, sums: this.#slots[slot], first: (done + slot) * size };
      });
      // Each operation pays for a copy of the parameters and their tables, so there are few of them.
      const maxBlocks = Math.floor(MAX_OPERATION_COST[job.backend.name] / (size * cost));
      const turns = Math.ceil(placed.length / (job.threads * Math.max(maxBlocks, 1)));
      const each = Math.ceil(placed.length / (job.threads * turns));
      const inputs = range(Math.ceil(placed.length / each)).map((operation) => ({
        parameters,
        blocks: placed.slice(operation * each, (operation + 1) * each),
        abandoned: this.#abandoned,
      }));
      const parts = await job.all(learner.accumulateOperation, inputs).catch((error) => {
        Atomics.store(this.#abandoned, 0, 1);
        throw error;
      });
      for (const part of parts.flat()) objective += part;
      await job.run(addBlocks, { slots: placed.map(({ sums }) => sums), totals });
    }
    return objective;
  }
}

export interface FitOptions {
  /** The maximum number of updates. */
  iterations: number;
  /** Stops when the objective changes by less than this share of itself. 0 never stops early. */
  tolerance: number;
  onIteration?: (done: number) => void;
}

interface Fit<Parameters> {
  parameters: Parameters;
  /** The objective before each update. */
  history: number[];
  converged: boolean;
}

/** Alternates accumulating and updating. `rows` is in shared memory. */
export async function fit<Parameters>(
  job: Job,
  learner: Learner<Parameters>,
  start: Parameters,
  rows: Rows,
  { iterations, tolerance, onIteration }: FitOptions,
): Promise<Fit<Parameters>> {
  const accumulator = new Accumulator(job, learner, start);
  const { totals } = accumulator;
  const history: number[] = [];
  let parameters = start;
  let converged = false;
  while (history.length < iterations && !converged) {
    const objective = await accumulator.over(rows, parameters);
    parameters = await job.run(learner.updateOperation, { parameters, totals, rows: rows.rows });
    const change = Math.abs(objective - (history.at(-1) ?? Number.NaN));
    converged = tolerance > 0 && change <= tolerance * Math.abs(objective);
    history.push(objective);
    onIteration?.(history.length);
  }
  return { parameters, history, converged };
}

// A run to stdout: rows are written as they come, with no checkpoint.

import { HyperfeaturesError } from '../base/errors.js';
import { listImages } from '../datasets/inputs.js';
import { batches } from '../runtime/batches.js';
import { ErrorBudget } from './budget.js';
import { isInteractive, type RunCounts, tellOf, writeOutcomes } from './outcomes.js';
import { tableFor } from './request.js';
import { computeRows, type Outcome } from './rows.js';
import { type BatchRun, inlineIfTiny } from './run.js';

/** Enough rows that printing them outweighs handing them to a thread. */
const CHUNK_ROWS = 64;

/** Counting a list takes a pass of its own, which is worth it only for a list this short. */
const MAX_COUNTED = 100_000;

/** Undefined for inputs that are long, or cannot be read twice at little cost. */
async function countImages(inputs: string[]): Promise<number | undefined> {
  if (inputs.some((input) => input === '-' || /\.(tar|gz|tgz)$/i.test(input))) return undefined;
  let total = 0;
  for await (const _ of listImages(inputs)) {
    if (++total > MAX_COUNTED) return undefined;
  }
  return total;
}

async function* outcomesOf(run: BatchRun, total?: number): AsyncGenerator<Outcome[]> {
  const { watcher, request, examples } = run;
  const budget = new ErrorBudget(
    run.maxErrors,
    'Use a higher --max-errors to accept the failures',
    // A client hears of each failure, and its bad paths must not add up to the end of its server.
    isInteractive(run) ? Number.POSITIVE_INFINITY : undefined,
  );
  let done = 0;
  for await (const batch of batches(computeRows(run, request, examples, '.'), () => CHUNK_ROWS)) {
    watcher.progress({ stage: request.content, done: done + batch.length, total });
    // The failure that passes the limit gets its answer too.
    yield batch;
    for (const outcome of batch) {
      tellOf(run, outcome);
      if (outcome.failure) budget.spend({ position: done, ...outcome.failure }, total ?? done);
      done++;
    }
  }
  if (done === 0 && !run.mayBeEmpty) {
    throw new HyperfeaturesError('NO_IMAGES', `There is no image in ${run.inputs.join(', ')}`);
  }
  budget.finish(done);
}

export async function runDirectly(given: BatchRun): Promise<RunCounts> {
  const listed = await countImages(given.inputs);
  const run = inlineIfTiny(given, listed);
  // A part has only some of the listed images.
  const outcomes = outcomesOf(run, run.mayBeEmpty ? undefined : listed);
  const table = tableFor(run.model, run.request, ['id']);
  return writeOutcomes(run, table, outcomes, { source: '', directory: process.cwd() });
}

// Streams results straight to an output, with no checkpoint: `predict`, and `encode` to stdout.

import { failureFrom, HyperfeaturesError } from '../base/errors.js';
import { zeros } from '../base/matrix.js';
import { holdingLock } from '../formats/lock.js';
import { STDOUT } from '../formats/tables/index.js';
import { type Counts, filesOf, type Results, writeOutput } from '../formats/tables/output.js';
import type { Table } from '../formats/tables/table.js';
import { type Example, nameOf } from '../images/example.js';
import type { Streamed } from '../model/calls.js';
import { batches } from '../runtime/batches.js';
import type { Job } from '../runtime/job.js';
import { ErrorBudget } from './budget.js';
import type { Watcher } from './watcher.js';

export interface Row {
  vector: ArrayLike<number>;
  label?: string;
  document?: object;
}

export interface DirectRun {
  job: Job;
  watcher: Watcher;
  inputs: string[];
  output: string;
  table: Table;
  /** How many images there are, where that is known. */
  total?: number;
  maxErrors?: number;
}

const CHUNK_ROWS = 64;

/** Whether a client may be writing one path and waiting for one line, for as long as it lives. */
export const isInteractive = ({ inputs, output }: Pick<DirectRun, 'inputs' | 'output'>) =>
  output === STDOUT && inputs.includes('-');

type Result = Streamed<Example, { row: Row }>;

function chunkOf(run: DirectRun, batch: Result[]): Results {
  const vectors = zeros(batch.filter(({ row }) => row).length, run.table.columns.length);
  const chunk: Required<Results> = {
    names: [],
    vectors,
    documents: [],
    insertions: [],
    failures: [],
  };
  for (const { index, input, row, error } of batch) {
    const path = nameOf(input, index);
    if (error) {
      const failure = failureFrom(error);
      chunk.failures.push({ path, ...failure });
      if (!isInteractive(run)) continue;
      const line = `${JSON.stringify({ path, id: input.id, error: failure })}\n`;
      chunk.insertions.push({ after: chunk.names.length, line });
    } else {
      vectors.data.set(row.vector, chunk.names.length * vectors.cols);
      chunk.names.push({ path, label: row.label, id: input.id });
      if (row.document) chunk.documents.push(row.document);
    }
  }
  return chunk;
}

async function* resultsOf(run: DirectRun, rows: AsyncIterable<Result>) {
  const { watcher, table, total } = run;
  const budget = new ErrorBudget(
    run.maxErrors,
    'Use a higher --max-errors to accept the failures',
    // A client hears of each failure, and its bad paths must not add up to the end of its server.
    isInteractive(run) ? Number.POSITIVE_INFINITY : undefined,
  );
  let done = 0;
  for await (const batch of batches(rows, () => CHUNK_ROWS)) {
    done += batch.length;
    watcher.progress({ stage: table.content, done, total });
    // The failure that passes the limit gets its answer too.
    yield chunkOf(run, batch);
    for (const { index, input, error, warning } of batch) {
      if (warning) watcher.warnOf(nameOf(input, index), warning);
      if (!error) continue;
      watcher.skipped(nameOf(input, index), error.message);
      budget.spend({ position: index, ...failureFrom(error) }, total ?? index);
    }
  }
  if (done === 0 && !table.mayBeEmpty) {
    throw new HyperfeaturesError('NO_IMAGES', `There is no image in ${run.inputs.join(', ')}`);
  }
  budget.finish(done);
}

export function writeDirectly(run: DirectRun, rows: AsyncIterable<Result>): Promise<Counts> {
  const { job, output, table } = run;
  const origin = {
    model: table.model,
    source: `${table.content} of ${run.inputs[0]}`,
    directory: process.cwd(),
  };
  const write = () => writeOutput(job, output, table, resultsOf(run, rows), origin);
  return output === STDOUT ? write() : holdingLock(filesOf(output).workspace, output, write);
}

// Streams results straight to an output, with no checkpoint: `predict`, and `encode` to stdout.

import { failureFrom, HyperfeaturesError } from '../errors.js';
import { STDOUT } from '../formats/tables/index.js';
import type { Table } from '../formats/tables/table.js';
import { type Example, nameOf } from '../images/example.js';
import { zeros } from '../maths/matrix.js';
import type { Streamed } from '../model/calls.js';
import { batches } from '../runtime/batches.js';
import type { Job } from '../runtime/job.js';
import { ErrorBudget } from './budget.js';
import { holdingLock } from './lock.js';
import { type Counts, filesOf, type Results, writeOutput } from './output.js';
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

async function* resultsOf(run: DirectRun, rows: AsyncIterable<Streamed<Example, { row: Row }>>) {
  const { watcher, table, total } = run;
  const budget = new ErrorBudget(run.maxErrors, 'Use a higher --max-errors to accept the failures');
  let done = 0;
  for await (const batch of batches(rows, () => CHUNK_ROWS)) {
    const vectors = zeros(batch.filter(({ row }) => row).length, table.columns.length);
    const results = { names: [], vectors, documents: [], failures: [] } as Required<Results>;
    for (const { index, input, row, error } of batch) {
      const path = nameOf(input, index);
      if (error) {
        watcher.skipped(path, error.message);
        results.failures.push({ path, ...failureFrom(error) });
        budget.spend({ position: index, ...failureFrom(error) }, total ?? index);
        continue;
      }
      vectors.data.set(row.vector, results.names.length * vectors.cols);
      results.names.push({ path, label: row.label, id: input.id });
      if (row.document) results.documents.push(row.document);
    }
    done += batch.length;
    watcher.progress({ stage: table.content, done, total });
    yield results;
  }
  if (done === 0 && !table.mayBeEmpty) {
    throw new HyperfeaturesError('NO_IMAGES', `There is no image in ${run.inputs.join(', ')}`);
  }
  budget.finish(done);
}

export function writeDirectly(
  run: DirectRun,
  rows: AsyncIterable<Streamed<Example, { row: Row }>>,
): Promise<Counts> {
  const { job, output, table } = run;
  const origin = {
    model: table.model,
    source: `${table.content} of ${run.inputs[0]}`,
    directory: process.cwd(),
  };
  const write = () => writeOutput(job, output, table, resultsOf(run, rows), origin);
  return output === STDOUT ? write() : holdingLock(filesOf(output).workspace, output, write);
}

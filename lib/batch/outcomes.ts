// Where the images' outcomes go: to the user, and into the output.

import { sum, zeros } from '../base/matrix.js';
import { STDOUT } from '../formats/tables/index.js';
import { type Counts, type Origin, type Results, writeOutput } from '../formats/tables/output.js';
import type { Table } from '../formats/tables/table.js';
import { nameOfDrawings } from './drawings.js';
import { holdsMaps } from './request.js';
import type { Outcome } from './rows.js';
import type { BatchRun } from './run.js';

export interface RunCounts extends Counts {
  skippedDrawings: number;
}

/** Whether a client may be writing one path and waiting for one line, for as long as it lives. */
export const isInteractive = ({ inputs, output }: Pick<BatchRun, 'inputs' | 'output'>) =>
  output === STDOUT && inputs.includes('-');

export function tellOf(
  { watcher, request }: Pick<BatchRun, 'watcher' | 'request'>,
  outcome: Outcome,
): void {
  const { listed, failure, warning, drawingFailure } = outcome;
  if (warning) watcher.warnOf(listed.path, warning);
  if (failure) watcher.skipped(listed.path, failure.message);
  if (drawingFailure)
    watcher.skipped(`the ${nameOfDrawings(request)} of ${listed.path}`, drawingFailure);
}

/** `first` is the first outcome's place among the inputs. */
function resultsOf(run: BatchRun, table: Table, outcomes: Outcome[], first: number): Results {
  const vectors = zeros(outcomes.filter(({ row }) => row).length, table.columns.length);
  const results: Required<Results> = {
    names: [],
    vectors,
    documents: [],
    origins: [],
    insertions: [],
    failures: [],
  };
  for (const [index, { listed, row, failure }] of outcomes.entries()) {
    const { path, label, id, group, coco } = listed;
    if (row) {
      if (row.vector) vectors.data.set(row.vector, results.names.length * vectors.cols);
      results.names.push({ path, id, ...(row.cells ?? { label, group }) });
      results.origins.push({ position: first + index, coco });
      if (row.document) results.documents.push(row.document);
    } else if (failure) {
      results.failures.push({ path, ...failure });
      if (!isInteractive(run)) continue;
      const line = `${JSON.stringify({ path, id, error: failure })}\n`;
      results.insertions.push({ after: results.names.length, line });
    }
  }
  return results;
}

/** A thread prints a whole chunk in memory, so maps that take more go one image at a time. */
const MAX_CHUNK_BYTES = 2 ** 20;

function arrayBytesIn(value: unknown): number {
  if (ArrayBuffer.isView(value)) return value.byteLength;
  return typeof value === 'object' && value ? sum(Object.values(value).map(arrayBytesIn)) : 0;
}

export async function writeOutcomes(
  run: BatchRun,
  table: Table,
  batches: AsyncIterable<Outcome[]>,
  origin: Origin,
  notes?: () => object,
): Promise<RunCounts> {
  const { job, output, request, mayBeEmpty } = run;
  let skippedDrawings = 0;
  async function* results(): AsyncGenerator<Results> {
    let done = 0;
    for await (const batch of batches) {
      skippedDrawings += batch.filter(({ drawingFailure }) => drawingFailure).length;
      const isLarge = holdsMaps(request) && arrayBytesIn(batch) > MAX_CHUNK_BYTES;
      const chunks = isLarge ? batch.map((outcome) => [outcome]) : [batch];
      for (const chunk of chunks) {
        yield resultsOf(run, table, chunk, done);
        done += chunk.length;
      }
    }
  }
  const counts = await writeOutput(job, output, { ...table, mayBeEmpty }, results(), origin, notes);
  return { ...counts, skippedDrawings };
}

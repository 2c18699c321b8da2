// A run's output: the table, and beside it the names of its rows, the skipped images, and a record
// of what made it. All appear together, and until then any earlier ones stay as they were.

import { once } from 'node:events';
import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { type Failure, HyperfeaturesError } from '../../base/errors.js';
import type { Job } from '../../runtime/job.js';
import { AtomicFile } from '../atomic.js';
import { csvLine, csvLines } from '../csv.js';
import { formatFor, STDOUT } from './index.js';
import { checkSiblings, filesOf, type OutputRecord, recordOf } from './record.js';
import { RowOrder } from './row-order.js';
import { type Chunk, cellsOf, type Sink, type Table } from './table.js';

export type Origin = Pick<OutputRecord, 'source' | 'directory'>;

/**
 * Gives the paths for the list of an output's rows. A list's paths are relative to its own folder,
 * and --only-new takes them as relative to `directory`, so a path stays relative only where those
 * agree. One that starts with ".." would lead elsewhere if the list were opened through a link.
 */
async function listedPaths(output: string, directory: string) {
  const [folder, base] = await Promise.all(
    [path.dirname(output), directory].map((one) => realpath(one).catch(() => one)),
  );
  // An image named "path" could pass for the header.
  const isMisleading = (name: string) => name === 'path' || /(^|[\\/])\.\.[\\/]/.test(name);
  return (name: string) =>
    folder === base && !isMisleading(name) ? name : path.resolve(directory, name);
}

export interface Results extends Chunk {
  failures: ({ path: string } & Failure)[];
}

const stdout: Sink = {
  async append(data) {
    if (!process.stdout.write(data)) await once(process.stdout, 'drain');
  },
  rewriteStart: () => Promise.reject(new Error('stdout cannot be rewritten')),
};

export interface Counts {
  rows: number;
  skipped: number;
  /** Of the rows, in a table that has the column `isFamiliar`. */
  unfamiliar?: number;
}

/** With a file as its output, the caller holds the lock on its workspace. `notes` join the record. */
export async function writeOutput(
  job: Job,
  output: string,
  table: Table,
  results: AsyncIterable<Results>,
  origin: Origin,
  notes: () => object = () => ({}),
): Promise<Counts> {
  const { write } = await formatFor(output).load();
  const counts: Counts = { rows: 0, skipped: 0 };
  if (table.nameColumns.includes('isFamiliar')) counts.unfamiliar = 0;
  async function* chunks(aside?: (results: Results) => Promise<void>): AsyncGenerator<Chunk> {
    for await (const part of results) {
      job.throwIfAborted();
      counts.rows += part.names.length;
      counts.skipped += part.failures.length;
      if (counts.unfamiliar !== undefined) {
        counts.unfamiliar += part.names.filter(({ isFamiliar }) => isFamiliar === false).length;
      }
      await aside?.(part);
      yield part;
    }
    if (counts.rows > 0 || table.mayBeEmpty) return;
    throw new HyperfeaturesError('NO_IMAGES', 'None of the images could be read');
  }
  if (output === STDOUT) return write(job, table, chunks(), stdout).then(() => counts);

  const names = filesOf(output);
  const siblings = await checkSiblings(output, table, origin.source);
  const files: AtomicFile[] = [];
  try {
    // A cluster's workers may be writing shards even now.
    await AtomicFile.discardAll(names.workspace, (name) => !name.endsWith('.shard'));
    for (const file of [names.rows, names.errors, names.record, output]) {
      files.push(await AtomicFile.create(file, names.workspace));
    }
    const [rows, errors, record, main] = files;
    await rows.append(csvLine(table.nameColumns));
    await errors.append(csvLine(['path', 'code', 'message']));
    const listed = await listedPaths(output, origin.directory);
    const order = new RowOrder();
    const aside = async ({ names, failures }: Results) => {
      const lines = names.map((name) => ({ ...name, path: listed(name.path) }));
      for (const line of lines) order.add(line.path);
      await rows.append(csvLines(lines.map((line) => cellsOf(line, table.nameColumns))));
      await errors.append(
        csvLines(failures.map(({ path, code, message }) => [path, code, message])),
      );
    };
    await write(job, table, chunks(aside), main);

    const facts = await recordOf(output, table, siblings, {
      ...origin,
      ...counts,
      order: order.digest(),
      ...notes(),
    });
    await record.append(`${JSON.stringify(facts, null, 2)}\n`);
    await AtomicFile.commit(files);
    return counts;
  } finally {
    for (const file of files) await file.discard();
  }
}

/** Labels that are numbers stand for themselves. Others count from 1, in alphabetical order. */
export function numberLabels(labels: Iterable<string>): Map<string, number> {
  const sorted = [...labels].sort();
  const numbers = sorted.map((label) =>
    /^[+-]?\d+(\.\d+)?$/.test(label) ? Number(label) : Number.NaN,
  );
  const areNumbers = numbers.every(Number.isFinite) && new Set(numbers).size === numbers.length;
  return new Map(sorted.map((label, index) => [label, areNumbers ? numbers[index] : index + 1]));
}

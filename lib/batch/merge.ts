// Writes a complete checkpoint's shards, in order, as one output.

import { HyperfeaturesError } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { formatFor } from '../formats/tables/index.js';
import {
  type Counts,
  numberLabels,
  type Origin,
  type Results,
  writeOutput,
} from '../formats/tables/output.js';
import type { Table } from '../formats/tables/table.js';
import type { Model } from '../model/model.js';
import type { Checkpoint, Shard } from './checkpoint.js';
import type { EncodeRun } from './encode.js';
import type { Entry } from './list.js';

export const featureTable = ({ hash, dimensions }: Model, hasIds: boolean): Table => ({
  model: hash,
  content: 'features',
  columns: range(dimensions).map((column) => `f${column}`),
  hasIds,
});

export const originOf = ({ manifest: { model, directory, list } }: Checkpoint): Origin => ({
  model,
  source: list.hash,
  directory,
});

async function labelsIn(checkpoint: Checkpoint, known: readonly string[]): Promise<Set<string>> {
  const labels = new Set(known);
  for (const index of range(checkpoint.shards)) {
    for (const { label } of await checkpoint.entries(index)) {
      if (label !== undefined) labels.add(label);
    }
  }
  return labels;
}

function resultsOf({ vectors, failures }: Shard, entries: Entry[], cols: number): Results {
  const failed = new Set(failures.map(({ position }) => position));
  const names = entries
    .filter((_, position) => !failed.has(position))
    .map(({ path, label, id }) => ({ path, label, id }));
  return {
    names,
    vectors: { data: vectors, rows: names.length, cols },
    failures: failures.map(({ position, ...cause }) => ({
      path: entries[position].path,
      ...cause,
    })),
  };
}

export async function merge(run: EncodeRun, checkpoint: Checkpoint): Promise<Counts> {
  const { model, job, output, watcher, mayBeEmpty } = run;
  const { dimensions, list } = checkpoint.manifest;
  const engines = new Set<string>();
  async function* results(): AsyncGenerator<Results> {
    for (const index of range(checkpoint.shards)) {
      watcher.progress({ stage: 'writing', done: index * list.shardSize, total: list.images });
      const [shard, entries] = await Promise.all([
        checkpoint.read(index),
        checkpoint.entries(index),
      ]);
      if (!shard) {
        const message = `Shard ${index} is gone or damaged: use --resume`;
        throw new HyperfeaturesError('CHECKPOINT_CORRUPT', message);
      }
      engines.add(shard.engine);
      yield resultsOf(shard, entries, dimensions);
    }
  }

  const table: Table = { ...featureTable(model, list.hasIds), mayBeEmpty };
  if (formatFor(output).needsLabelNumbers) {
    table.labelNumbers = numberLabels(await labelsIn(checkpoint, model.classes));
  }
  const notes = () => ({ engines: [...engines] });
  const counts = await writeOutput(job, output, table, results(), originOf(checkpoint), notes);
  if (engines.size > 1) {
    const names = [...engines].join(' and ');
    watcher.warn(`the rows come from ${names}, which differ in their last digits`);
  }
  return counts;
}

// Writes a complete checkpoint's shards, in order, as one output.

import { HyperfeaturesError } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { formatFor } from '../formats/tables/index.js';
import { numberLabels } from '../formats/tables/output.js';
import type { Checkpoint } from './checkpoint.js';
import { type RunCounts, writeOutcomes } from './outcomes.js';
import { tableFor } from './request.js';
import type { Outcome } from './rows.js';
import type { BatchRun } from './run.js';
import { unpackShard } from './shards.js';

async function labelsIn(checkpoint: Checkpoint, known: readonly string[]): Promise<Set<string>> {
  const labels = new Set(known);
  for (const index of range(checkpoint.shards)) {
    for (const { label } of await checkpoint.entries(index)) {
      if (label !== undefined) labels.add(label);
    }
  }
  return labels;
}

export async function merge(run: BatchRun, checkpoint: Checkpoint): Promise<RunCounts> {
  const { model, output, watcher } = run;
  const { request, list, directory } = checkpoint.manifest;
  const engines = new Set<string>();
  async function* outcomes(): AsyncGenerator<Outcome[]> {
    for (const index of range(checkpoint.shards)) {
      watcher.progress({ stage: 'writing', done: index * list.shardSize, total: list.images });
      const shard = await checkpoint.read(index);
      if (!shard) {
        const message = `Shard ${index} is gone or damaged: use --resume`;
        throw new HyperfeaturesError('CHECKPOINT_CORRUPT', message);
      }
      engines.add(shard.engine);
      yield unpackShard(checkpoint, shard);
    }
  }

  const table = tableFor(model, request, list.columns);
  if (formatFor(output).needsLabelNumbers) {
    table.labelNumbers ??= numberLabels(await labelsIn(checkpoint, model.classes));
  }
  const notes = () => ({ engines: [...engines] });
  const origin = { source: list.hash, directory };
  const counts = await writeOutcomes(run, table, outcomes(), origin, notes);
  if (engines.size > 1) {
    const names = [...engines].join(' and ');
    watcher.warn(`the rows come from ${names}, which differ in their last digits`);
  }
  return counts;
}

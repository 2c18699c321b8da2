// Computes shards of a checkpoint. A local run gives it every shard, and a cluster's worker one.

import path from 'node:path';
import { rowOf, zeros } from '../base/matrix.js';
import type { Example } from '../images/example.js';
import { engineOf } from '../model/release.js';
import { type Checkpoint, hasFailures, type Shard } from './checkpoint.js';
import type { Entry, Place } from './list.js';
import { type Computer, computeRows, type Outcome } from './rows.js';

function imageAt({ manifest }: Checkpoint, { path: name, part, page }: Place): Example['image'] {
  const file = path.resolve(manifest.directory, part?.file ?? name);
  if (!part) return file;
  const stack = { ...part, file };
  return page === undefined ? stack : { stack, page };
}

function exampleOf(checkpoint: Checkpoint, entry: Entry): Example {
  const { mask, ...truth } = entry.truth ?? {};
  const image = imageAt(checkpoint, entry);
  return { name: entry.path, image, ...truth, mask: mask && imageAt(checkpoint, mask) };
}

function packShard(
  checkpoint: Checkpoint,
  index: number,
  engine: string,
  outcomes: Outcome[],
): Shard {
  const { run, dimensions, request } = checkpoint.manifest;
  const rows = outcomes.flatMap(({ row }) => row ?? []);
  const vectors = zeros(rows.length, dimensions);
  for (const [at, { vector = [] }] of rows.entries()) rowOf(vectors, at).set(vector);
  const messages = (kind: 'warning' | 'drawingFailure') =>
    outcomes.flatMap(({ [kind]: message }, position) => (message ? { position, message } : []));
  return {
    run,
    index,
    engine,
    vectors: vectors.data,
    predictions:
      request.content === 'features'
        ? []
        : rows.map(({ cells, document }) => ({ cells, document })),
    failures: outcomes.flatMap(({ failure }, position) =>
      failure ? { position, ...failure } : [],
    ),
    warnings: messages('warning'),
    overlayFailures: messages('drawingFailure'),
  };
}

export async function unpackShard(checkpoint: Checkpoint, shard: Shard): Promise<Outcome[]> {
  const outcomes = (await checkpoint.entries(shard.index)).map((listed): Outcome => ({ listed }));
  for (const { position, ...failure } of shard.failures) outcomes[position].failure = failure;
  for (const { position, message } of shard.warnings) outcomes[position].warning = message;
  for (const { position, message } of shard.overlayFailures) {
    outcomes[position].drawingFailure = message;
  }
  const done = outcomes.filter(({ failure }) => !failure);
  const vectors = { data: shard.vectors, rows: done.length, cols: checkpoint.manifest.dimensions };
  for (const [at, outcome] of done.entries()) {
    outcome.row = { vector: rowOf(vectors, at), ...shard.predictions[at] };
  }
  return outcomes;
}

interface ShardOptions {
  /** Hears of progress within a shard. */
  onImage?: () => void;
  /** The id of the cluster's worker that this is. Its shards with failures are stored as pending. */
  worker?: string;
}

/** Yields each shard once it is stored. */
export async function* computeShards(
  computer: Computer,
  checkpoint: Checkpoint,
  indices: number[],
  { onImage, worker }: ShardOptions,
): AsyncGenerator<Shard> {
  const { request, directory } = checkpoint.manifest;
  const engine = engineOf(computer.model);

  // One stream runs across the shards, so that no thread waits at the end of each.
  async function* examples(): AsyncGenerator<Example> {
    for (const index of indices) {
      for (const entry of await checkpoint.entries(index)) yield exampleOf(checkpoint, entry);
    }
  }

  const outcomes: Outcome[] = [];
  let stored = 0;
  for await (const outcome of computeRows(computer, request, examples(), directory)) {
    onImage?.();
    if (outcomes.push(outcome) < checkpoint.sizeOf(indices[stored])) continue;
    const shard = packShard(checkpoint, indices[stored++], engine, outcomes.splice(0));
    await checkpoint.write(hasFailures(shard) ? { ...shard, worker } : shard);
    yield shard;
  }
}

/** The first of a shard's failures, of an image or an overlay, that this process does not meet. */
export async function findFalseFailure(
  computer: Computer,
  checkpoint: Checkpoint,
  { index, failures, overlayFailures }: Shard,
): Promise<{ path: string; message: string } | undefined> {
  const { request, directory } = checkpoint.manifest;
  const entries = await checkpoint.entries(index);
  const suspects = [...failures, ...overlayFailures];
  const examples = suspects.map(({ position }) => exampleOf(checkpoint, entries[position]));
  let at = 0;
  for await (const outcome of computeRows(computer, request, examples, directory)) {
    const failsAgain = outcome.failure || (at >= failures.length && outcome.drawingFailure);
    if (!failsAgain) return { path: outcome.listed.path, message: suspects[at].message };
    at++;
  }
  return undefined;
}

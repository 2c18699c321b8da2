// Encodes shards of a checkpoint. A local run gives it every shard, and a cluster's worker one.

import path from 'node:path';
import { failureFrom } from '../base/errors.js';
import type { Example } from '../images/example.js';
import type { Model } from '../model/model.js';
import { engineOf } from '../model/release.js';
import type { Checkpoint, Shard } from './checkpoint.js';
import type { Entry } from './list.js';

function imageOf({ manifest }: Checkpoint, { path: name, part, page }: Entry): Example['image'] {
  const file = path.resolve(manifest.directory, part?.file ?? name);
  if (!part) return file;
  return page === undefined ? { ...part, file } : { stack: { ...part, file }, page };
}

interface ShardOptions {
  signal?: AbortSignal;
  /** Hears of progress within a shard. */
  onImage?: () => void;
  /** The id of the cluster's worker that this is. Its shards with failures are stored as pending. */
  worker?: string;
}

/** Yields each shard once it is stored. */
export async function* encodeShards(
  model: Model,
  checkpoint: Checkpoint,
  indices: Iterable<number>,
  { signal, onImage, worker }: ShardOptions,
): AsyncGenerator<Shard> {
  const { run, dimensions, list } = checkpoint.manifest;
  const engine = engineOf(model);

  // One stream runs across the shards, so that no thread waits at the end of each.
  async function* examples(): AsyncGenerator<Example & { index: number; position: number }> {
    for (const index of indices) {
      for (const [position, entry] of (await checkpoint.entries(index)).entries()) {
        yield { image: imageOf(checkpoint, entry), index, position };
      }
    }
  }

  const vectors = new Float32Array(list.shardSize * dimensions);
  let failures: Shard['failures'] = [];
  let warnings: Shard['warnings'] = [];
  for await (const { input, vector, error, warning } of model.encodeAll(examples(), { signal })) {
    const { index, position } = input;
    if (error) failures.push({ position, ...failureFrom(error) });
    else vectors.set(vector, (position - failures.length) * dimensions);
    if (warning) warnings.push({ position, message: warning });
    onImage?.();
    if (position + 1 < checkpoint.sizeOf(index)) continue;

    const rows = position + 1 - failures.length;
    const shard = {
      run,
      index,
      engine,
      vectors: vectors.subarray(0, rows * dimensions),
      failures,
      warnings,
    };
    await checkpoint.write(failures.length > 0 ? { ...shard, worker } : shard);
    yield shard;
    [failures, warnings] = [[], []];
  }
}

/** The first of a shard's failures whose image this process can encode after all. */
export async function findFalseFailure(
  model: Model,
  checkpoint: Checkpoint,
  { index, failures }: Pick<Shard, 'index' | 'failures'>,
  signal?: AbortSignal,
): Promise<{ path: string; message: string } | undefined> {
  const entries = await checkpoint.entries(index);
  const examples = failures.map(({ position, message }) => ({
    image: imageOf(checkpoint, entries[position]),
    failure: { path: entries[position].path, message },
  }));
  for await (const { input, error } of model.encodeAll(examples, { signal })) {
    if (!error) return input.failure;
  }
  return undefined;
}

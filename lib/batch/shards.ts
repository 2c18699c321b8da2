// Encodes shards of a checkpoint. A local run gives it every shard, and a cluster's worker one.

import path from 'node:path';
import { failureFrom } from '../errors.js';
import type { Example } from '../images/example.js';
import type { Model } from '../model/model.js';
import { engineOf } from '../release.js';
import type { Checkpoint, Shard } from './checkpoint.js';

/** Yields each shard once it is stored. `onImage` hears of progress within one. */
export async function* encodeShards(
  model: Model,
  checkpoint: Checkpoint,
  indices: Iterable<number>,
  { signal, onImage }: { signal?: AbortSignal; onImage?: () => void },
): AsyncGenerator<Shard> {
  const { run, directory, dimensions, list } = checkpoint.manifest;
  const engine = engineOf(model);

  // One stream runs across the shards, so that no thread waits at the end of each.
  async function* examples(): AsyncGenerator<Example & { index: number; position: number }> {
    for (const index of indices) {
      for (const [position, { path: name, part }] of (await checkpoint.entries(index)).entries()) {
        const file = path.resolve(directory, part?.file ?? name);
        yield { image: part ? { ...part, file } : file, index, position };
      }
    }
  }

  const vectors = new Float32Array(list.shardSize * dimensions);
  let failures: Shard['failures'] = [];
  for await (const { input, vector, error } of model.encodeAll(examples(), { signal })) {
    const { index, position } = input;
    if (error) failures.push({ position, ...failureFrom(error) });
    else vectors.set(vector, (position - failures.length) * dimensions);
    onImage?.();
    if (position + 1 < checkpoint.sizeOf(index)) continue;

    const rows = position + 1 - failures.length;
    const shard = { run, index, engine, vectors: vectors.subarray(0, rows * dimensions), failures };
    await checkpoint.write(shard);
    yield shard;
    failures = [];
  }
}

// The feature vectors of examples, straight from their images or through a store.

import { hash } from 'node:crypto';
import { encodeImages } from '../../features/encode.js';
import type { Encoder } from '../../features/levels.js';
import type { Run } from '../../images/run.js';
import { sharing } from '../../runtime/shared.js';
import type { VectorStore } from '../../runtime/vector-store.js';
import type { StoredExample } from './stored.js';

/** Calls `use` with the vector of each good example, in order. */
export type Vectors = <Item extends StoredExample>(
  run: Run,
  stage: string,
  examples: Item[],
  use: (vector: Float32Array, example: Item, index: number) => Promise<void> | void,
) => Promise<void>;

export const encodedBy =
  (encoder: Encoder): Vectors =>
  (run, stage, examples, use) =>
    sharing({ encoder }, async (model) => {
      for await (const { index, value } of run.mapImages(stage, encodeImages, examples, {
        model,
      })) {
        await use(value, examples[index], index);
      }
    });

/** Every example has a `row`. */
export const readFrom =
  (store: VectorStore): Vectors =>
  async (run, _stage, examples, use) => {
    for (const [index, example] of examples.entries()) {
      run.job.throwIfAborted();
      await use(await store.read(example.row as number), example, index);
    }
  };

/** Encodes the examples that have no row into the store. Bad images are left out. */
export async function withRows<Item extends StoredExample>(
  run: Run,
  encoder: Encoder,
  store: VectorStore,
  examples: Item[],
) {
  const rows = new Map<Item, number>();
  const missing = examples.filter(({ row }) => row === undefined);
  await encodedBy(encoder)(run, 'encoding', missing, async (vector, example) => {
    rows.set(example, await store.add(vector));
  });
  return examples
    .map((example) => ({ ...example, row: example.row ?? rows.get(example) }))
    .filter(({ row }) => row !== undefined);
}

/** For each example, the index of the first that has the same vector. */
export async function originalsAmong(run: Run, vectors: Vectors, examples: StoredExample[]) {
  const firsts = new Map<string, number>();
  const originals: number[] = [];
  await vectors(run, 'looking for copies', examples, (vector, _, index) => {
    originals.push(firsts.getOrInsert(hash('sha1', vector, 'base64'), index));
  });
  return originals;
}

/** Runs `work` with a store for an encoder's vectors. */

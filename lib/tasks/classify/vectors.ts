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
async function withRows<Item extends StoredExample>(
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

/**
 * Puts every example's vector in the store. `originals` has the index of the first example with the
 * same vector. A listed image replaces its stored row even under another path, as after a move.
 */
export async function storeAll<Item extends StoredExample>(
  run: Run,
  encoder: Encoder,
  store: VectorStore,
  given: Item[],
) {
  const all = await withRows(run, encoder, store, given);
  const keys: string[] = [];
  await readFrom(store)(run, 'looking for copies', all, (vector) => {
    keys.push(hash('sha1', vector, 'base64'));
  });
  const listed = new Set(keys.filter((_, index) => !all[index].isUnlisted));
  const kept = [...all.keys()].filter(
    (index) => !(all[index].isUnlisted && listed.has(keys[index])),
  );
  const firsts = new Map<string, number>();
  return {
    examples: kept.map((index) => all[index]),
    originals: kept.map((index, at) => firsts.getOrInsert(keys[index], at)),
  };
}

// Streams many small items through the pool in batches, so that the calling thread spends little
// on each. Batches are sized by time, so that large images still spread over the threads and an
// abort finds little work under way.

import { setImmediate } from 'node:timers/promises';
import { clamp } from '../base/matrix.js';
import type { AnyIterable, Job } from './job.js';

/** From sending a batch to its results, which includes its wait behind the one before. */
const BATCH_MILLISECONDS = 60;
const LARGEST_BATCH = 32;

/** Groups items, but never holds one back to wait for a source that has nothing more yet. */
export async function* batches<T>(items: AnyIterable<T>, size: () => number): AsyncGenerator<T[]> {
  const source = (async function* () {
    yield* items;
  })();
  let next = source.next();
  try {
    for (let first = await next; !first.done; first = await next) {
      const batch = [first.value];
      const stalled = setImmediate(undefined);
      for (;;) {
        next = source.next();
        // A failed source ends the batch, and throws when it is awaited again above.
        const arrived = next.catch(() => undefined);
        const step = batch.length < size() && (await Promise.race([arrived, stalled]));
        if (!step || step.done) break;
        batch.push(step.value);
      }
      yield batch;
    }
  } finally {
    source.return().catch(() => {});
  }
}

/** Yields each item with its result, in order. `work` gives one result for each item of a batch. */
export async function* mapInBatches<Item, Result>(
  job: Job,
  items: AnyIterable<Item>,
  work: (batch: Item[]) => Promise<Result[]>,
): AsyncGenerator<[Item, Result]> {
  let size = 1;
  const timed = async (batch: Item[]) => {
    const start = performance.now();
    const results = await work(batch);
    const fitting = Math.floor((BATCH_MILLISECONDS * batch.length) / (performance.now() - start));
    size = clamp(fitting, 1, Math.min(2 * size, LARGEST_BATCH));
    return { batch, results };
  };
  const grouped = batches(items, () => size);
  for await (const { batch, results } of job.ordered(grouped, timed)) {
    for (const [index, item] of batch.entries()) yield [item, results[index]];
  }
}

// Sends many small items through the pool in batches, to keep the calling thread's cost per item
// low. Batches are sized by time, so that large images still spread over the threads, and so that
// an abort wastes little work.

import { setImmediate } from 'node:timers/promises';
import { clamp } from '../base/matrix.js';
import type { AnyIterable, Job } from './job.js';

/** The latency that a batch aims for, including its wait behind the batch before it. */
const BATCH_MILLISECONDS = 60;
/** Bounds the items that are held in memory, however quick they are. */
const MAX_BATCH = 32;

/** Groups items into batches of up to `size()`. If the source stalls, it yields a shorter batch. */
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
    size = clamp(fitting, 1, Math.min(2 * size, MAX_BATCH));
    return { batch, results };
  };
  const grouped = batches(items, () => size);
  for await (const { batch, results } of job.ordered(grouped, timed)) {
    for (const [index, item] of batch.entries()) yield [item, results[index]];
  }
}

// Runs an operation on each image of an iterable. A bad image yields a failure in its place, so
// that it neither stops the run nor shifts the images after it.

import { setImmediate } from 'node:timers/promises';
import { coded, type Failure, failureFrom } from '../base/errors.js';
import { mapInBatches } from '../runtime/batches.js';
import type { Context } from '../runtime/context.js';
import type { AnyIterable, Job } from '../runtime/job.js';
import { defineOperation, type Operation } from '../runtime/operation.js';
import { sharedIntegers } from '../runtime/shared.js';
import { type Example, exampleOf } from './example.js';
import type { ImageLimits } from './limits.js';
import type { ImageInput, ImageSource } from './pixels.js';
import { sourceOf } from './source.js';

/** An image's result, perhaps with a warning for the user, or its failure. */
export type Outcome<T> = { value: T; warning?: string; failure?: undefined } | { failure: Failure };

/** Turns an error into the image's failure. THREAD_FAILED is rethrown, and fails the whole run. */
export function failureOfImage(error: unknown): { failure: Failure } {
  const own = coded('IMAGE_FAILED', 'The image could not be processed', error);
  if (own.code === 'THREAD_FAILED') throw own;
  return { failure: failureFrom(own) };
}

/** An example as a worker gets it. */
export interface Sample extends Omit<Example, 'image' | 'mask'> {
  image: ImageSource;
  mask?: ImageSource;
  /** Its position among the inputs. */
  index: number;
}

export type ImageOperation<Settings, Result> = Operation<
  {
    samples: Outcome<Sample>[];
    settings: Settings;
    /** Shared memory, set to 1 once nobody wants the results. */
    abandoned?: Int32Array;
  },
  Outcome<Result>[]
>;

interface ImageCall {
  /** Whether it is the only image in its batch. */
  isAlone: boolean;
  warn(message: string): void;
}

export function defineImageOperation<Settings, Result>(
  module: string,
  name: string,
  run: (context: Context, sample: Sample, settings: Settings, call: ImageCall) => Promise<Result>,
): ImageOperation<Settings, Result> {
  return defineOperation(module, name, async (context, { samples, settings, abandoned }) => {
    async function outcomeOf(sample: Sample): Promise<Outcome<Result>> {
      let warning: string | undefined;
      const warn = (message: string) => {
        warning = message;
      };
      try {
        const value = await run(context, sample, settings, {
          isAlone: samples.length === 1,
          warn,
        });
        return warning === undefined ? { value } : { value, warning };
      } catch (error) {
        return failureOfImage(error);
      }
    }

    const outcomes: Outcome<Result>[] = [];
    for (const sample of samples) {
      // A decoder's memory is freed only between turns of the event loop.
      if (outcomes.length > 0) await setImmediate();
      if (abandoned && Atomics.load(abandoned, 0)) break;
      outcomes.push(sample.failure ? sample : await outcomeOf(sample.value));
    }
    return outcomes;
  });
}

export function sampleOf(
  item: ImageInput | Example,
  index: number,
  limits: ImageLimits,
): Outcome<Sample> {
  try {
    const { image, mask, boxes, frame } = exampleOf(item);
    const sources = {
      image: sourceOf(image, limits),
      mask: mask ? sourceOf(mask, limits) : undefined,
    };
    return { value: { ...sources, boxes, frame, index } };
  } catch (error) {
    return failureOfImage(error);
  }
}

/** Yields each item with its outcome, in order. */
export async function* mapImages<
  Item extends ImageInput | Example,
  Settings extends { limits: ImageLimits },
  Result,
>(
  job: Job,
  operation: ImageOperation<Settings, Result>,
  items: AnyIterable<Item>,
  settings: Settings,
): AsyncGenerator<{ index: number; item: Item; outcome: Outcome<Result> }> {
  // Each image is copied as it arrives, because its source may reuse one buffer for all.
  async function* snapshots() {
    let index = 0;
    for await (const item of items) {
      yield { item, sample: sampleOf(item, index, settings.limits), index: index++ };
    }
  }
  const abandoned = sharedIntegers(1);
  const results = mapInBatches(job, snapshots(), (batch) =>
    job.run(operation, { samples: batch.map(({ sample }) => sample), settings, abandoned }),
  );
  try {
    for await (const [{ index, item }, outcome] of results) yield { index, item, outcome };
  } finally {
    Atomics.store(abandoned, 0, 1);
  }
}

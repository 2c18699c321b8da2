// Runs a task on each image of a stream. A bad image is a result like any other, so that it
// neither stops the run nor shifts the images after it.

import { setImmediate } from 'node:timers/promises';
import { coded, type Failure, failureFrom } from '../errors.js';
import { mapInBatches } from '../runtime/batches.js';
import type { Context } from '../runtime/context.js';
import type { AnyIterable, Job } from '../runtime/job.js';
import { sharedIntegers } from '../runtime/shared.js';
import { defineTask, type Task } from '../runtime/task.js';
import { type Example, exampleOf } from './example.js';
import type { ImageLimits } from './limits.js';
import type { ImageInput, ImageSource } from './pixels.js';
import { sourceOf } from './source.js';

/** A `warning` is something that the user should know of an image that has a result all the same. */
export type Outcome<T> = { value: T; warning?: string; failure?: undefined } | { failure: Failure };

/** Whatever one image throws, it is that image that fails. A thread's failure is the run's. */
export function failureOfImage(error: unknown): { failure: Failure } {
  const own = coded('IMAGE_FAILED', 'The image could not be processed', error);
  if (own.code === 'THREAD_FAILED') throw own;
  return { failure: failureFrom(own) };
}

/** An example as a worker gets it. */
export interface Subject extends Omit<Example, 'image' | 'mask'> {
  image: ImageSource;
  mask?: ImageSource;
  /** Its place in the stream. */
  index: number;
}

export type ImageTask<Settings, Result> = Task<
  {
    subjects: Outcome<Subject>[];
    settings: Settings;
    /** Shared memory, set to 1 once nobody wants the results. */
    abandoned?: Int32Array;
  },
  Outcome<Result>[]
>;

export interface ImageCall {
  /** Whether the image has the task to itself. */
  isAlone: boolean;
  warn(message: string): void;
}

export function defineImageTask<Settings, Result>(
  module: string,
  name: string,
  run: (context: Context, subject: Subject, settings: Settings, call: ImageCall) => Promise<Result>,
): ImageTask<Settings, Result> {
  return defineTask(module, name, async (context, { subjects, settings, abandoned }) => {
    async function outcomeOf(subject: Subject): Promise<Outcome<Result>> {
      let warning: string | undefined;
      const warn = (message: string) => {
        warning = message;
      };
      try {
        const value = await run(context, subject, settings, {
          isAlone: subjects.length === 1,
          warn,
        });
        return warning === undefined ? { value } : { value, warning };
      } catch (error) {
        return failureOfImage(error);
      }
    }

    const outcomes: Outcome<Result>[] = [];
    for (const subject of subjects) {
      // A decoder's memory is given back only when the event loop turns.
      if (outcomes.length > 0) await setImmediate();
      if (abandoned && Atomics.load(abandoned, 0)) break;
      outcomes.push(subject.failure ? subject : await outcomeOf(subject.value));
    }
    return outcomes;
  });
}

export function subjectOf(
  item: ImageInput | Example,
  index: number,
  limits: ImageLimits,
): Outcome<Subject> {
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
  task: ImageTask<Settings, Result>,
  items: AnyIterable<Item>,
  settings: Settings,
): AsyncGenerator<{ index: number; item: Item; outcome: Outcome<Result> }> {
  // Each image is copied as it arrives, because its source may reuse one buffer for all.
  async function* snapshots() {
    let index = 0;
    for await (const item of items) {
      yield { item, subject: subjectOf(item, index, settings.limits), index: index++ };
    }
  }
  const abandoned = sharedIntegers(1);
  const results = mapInBatches(job, snapshots(), (batch) =>
    job.run(task, { subjects: batch.map(({ subject }) => subject), settings, abandoned }),
  );
  try {
    for await (const [{ index, item }, outcome] of results) yield { index, item, outcome };
  } finally {
    Atomics.store(abandoned, 0, 1);
  }
}

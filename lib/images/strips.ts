// An operation that takes each image from its file to its result, strip by strip.

import { withContinuation } from '../runtime/job.js';
import { defineStripScheduler, type StripLayout, type StripSteps } from '../runtime/strips.js';
import type { ImageLimits } from './limits.js';
import {
  defineImageOperation,
  failureOfImage,
  type ImageOperation,
  type Outcome,
  type Sample,
} from './operations.js';
import type { Size } from './pixels.js';
import { decodeImage, type Preparation, type WorkingImage, workingImage } from './working.js';

interface StripWork<Settings, Plan, Part, Result>
  extends StripSteps<WorkingImage, Settings & { plan: Plan }, Part, Result> {
  preparation(settings: Settings): Preparation;
  layout(size: Size, settings: Settings): StripLayout;
  /** Called once for each image, before its planes exist. Every strip gets the plan. */
  plan?(image: WorkingImage, sample: Sample, settings: Settings): Promise<Plan>;
}

export function defineStripOperation<Settings extends { limits: ImageLimits }, Plan, Part, Result>(
  module: string,
  name: string,
  work: StripWork<Settings, Plan, Part, Result>,
): ImageOperation<Settings, Result> {
  const scheduler = defineStripScheduler(module, name, work);
  const start = defineImageOperation(
    module,
    name,
    async (context, sample, settings: Settings, { isAlone, warn }) => {
      const decoded = await decodeImage(sample.image, work.preparation(settings), settings.limits);
      // On the calling thread, other work may overwrite scratch memory during an await. So the
      // planes are made only after the last one.
      const outline = { size: decoded.working, original: decoded.original, planes: [] };
      const input = { ...settings, plan: (await work.plan?.(outline, sample, settings)) as Plan };
      const image = workingImage(context, decoded, warn);
      return scheduler.start(
        context,
        { image, input },
        work.layout(outline.size, settings),
        isAlone,
      );
    },
  );

  return withContinuation(start, async (job, outcomes) => {
    const finished: Outcome<Result>[] = [];
    for (const outcome of outcomes) {
      try {
        finished.push(
          outcome.failure
            ? outcome
            : { ...outcome, value: await scheduler.finish(job, outcome.value) },
        );
      } catch (error) {
        job.throwIfAborted();
        finished.push(failureOfImage(error));
      }
    }
    return finished;
  });
}

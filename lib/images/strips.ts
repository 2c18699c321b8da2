// Runs an operation on a large image as horizontal strips, so that its memory does not grow with the
// image's height. An image that has an operation to itself spreads its strips over the pool.

import { sum } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineOperation, withSequel } from '../runtime/operation.js';
import { sharedFloats, sharedIntegers } from '../runtime/shared.js';
import type { ImageLimits } from './limits.js';
import {
  defineImageOperation,
  failureOfImage,
  type ImageOperation,
  type Outcome,
  type Sample,
} from './operations.js';
import {
  decodeImage,
  type Preparation,
  type Strip,
  type WorkingImage,
  workingImage,
} from './working.js';

/** What a strip needs beyond its own rows, and how many of those it should have. */
export type StripLayout = Pick<Strip, 'reach' | 'rows'> & { height: number };

export interface StripWork<Settings, Plan, Part, Result> {
  preparation(settings: Settings): Preparation;
  /** Called once for each image. Every strip gets the plan. */
  plan(
    image: WorkingImage,
    sample: Sample,
    settings: Settings,
  ): Promise<{ plan: Plan; layout: StripLayout }>;
  /** The part must not be scratch memory, if the image has a strip. */
  strip(context: Context, image: WorkingImage, plan: Plan, settings: Settings): Part;
  join(
    context: Context,
    parts: Part[],
    image: WorkingImage,
    plan: Plan,
    settings: Settings,
  ): Result;
}

function stripsOf({ size }: WorkingImage, { height, reach, rows }: StripLayout): Strip[] {
  const count = Math.max(Math.round(size.height / height), 1);
  const edge = (index: number) => Math.round((index * size.height) / count);
  return Array.from({ length: count }, (_, index) => ({
    top: edge(index),
    bottom: edge(index + 1),
    reach,
    rows,
  }));
}

/**
 * Shared memory is freed only when every thread has collected its garbage, so each thread has one
 * space for planes, which it lends to one image at a time. The calling thread clears `isLent`.
 */
let space: { floats: Float32Array; isLent: Int32Array; since: number } | undefined;

/** A loan that is older than this belonged to an aborted call, and its space is abandoned. */
const LONGEST_LOAN_MILLISECONDS = 30_000;

function lend(image: WorkingImage) {
  const isLent = space !== undefined && Atomics.load(space.isLent, 0) === 1;
  if (space && isLent && performance.now() - space.since < LONGEST_LOAN_MILLISECONDS)
    return undefined;
  const length = sum(image.planes.map(({ data }) => data.length));
  const floats =
    space && !isLent && space.floats.length >= length ? space.floats : sharedFloats(length);
  space = { floats, isLent: sharedIntegers(1).fill(1), since: performance.now() };
  const planes = image.planes.map((plane, index) => {
    const data = floats.subarray(index * plane.data.length, (index + 1) * plane.data.length);
    data.set(plane.data);
    return { ...plane, data };
  });
  return { image: { ...image, planes }, isLent: space.isLent };
}

export function defineStripOperation<Settings extends { limits: ImageLimits }, Plan, Part, Result>(
  module: string,
  name: string,
  work: StripWork<Settings, Plan, Part, Result>,
): ImageOperation<Settings, Result> {
  type Input = { image: WorkingImage; plan: Plan; settings: Settings };
  type Spread = { image: WorkingImage; plan: Plan; strips: Strip[]; isLent: Int32Array };

  const runStrip = defineOperation(
    module,
    `${name} strip`,
    (context, { image, plan, settings }: Input) => work.strip(context, image, plan, settings),
  );
  const joinStrips = defineOperation(
    module,
    `${name} join`,
    (context, input: Input & { parts: Part[] }) =>
      work.join(context, input.parts, input.image, input.plan, input.settings),
  );

  const start = defineImageOperation(
    module,
    name,
    async (
      context,
      sample,
      settings: Settings,
      { isAlone, warn },
    ): Promise<{ result: Result } | Spread> => {
      const decoded = await decodeImage(sample.image, work.preparation(settings), settings.limits);
      // Inline, other work may run during an await, so scratch memory is taken only after the last.
      const outline = { size: decoded.working, original: decoded.original, planes: [] };
      const { plan, layout } = await work.plan(outline, sample, settings);
      const image = workingImage(context, decoded, warn);
      const strips = stripsOf(image, layout);
      const loan = isAlone && strips.length > 1 && lend(image);
      if (loan) return { ...loan, plan, strips };
      const parts = strips.map((strip) =>
        work.strip(context, strips.length > 1 ? { ...image, strip } : image, plan, settings),
      );
      return { result: work.join(context, parts, image, plan, settings) };
    },
  );

  async function spread(job: Job, { image, plan, strips, isLent }: Spread, settings: Settings) {
    const inputs = strips.map((strip) => ({ image: { ...image, strip }, plan, settings }));
    try {
      const parts = await job.all(runStrip, inputs);
      return { value: await job.run(joinStrips, { parts, image, plan, settings }) };
    } catch (error) {
      job.throwIfAborted();
      return failureOfImage(error);
    } finally {
      Atomics.store(isLent, 0, 0);
    }
  }

  return withSequel(start, async (job, outcomes, { settings }) => {
    const finished: Outcome<Result>[] = [];
    for (const outcome of outcomes) {
      if (outcome.failure) finished.push(outcome);
      else if ('result' in outcome.value)
        finished.push({ ...outcome, value: outcome.value.result });
      else finished.push({ ...outcome, ...(await spread(job, outcome.value, settings)) });
    }
    return finished;
  });
}

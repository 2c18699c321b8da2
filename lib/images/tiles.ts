// Runs a task on a large image as horizontal bands, so that its memory does not grow with the
// image's height. An image that has a task to itself spreads its bands over the pool.

import { sum } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { sharedFloats, sharedIntegers } from '../runtime/shared.js';
import { defineTask, withSequel } from '../runtime/task.js';
import type { ImageLimits } from './limits.js';
import {
  defineImageTask,
  failureOfImage,
  type ImageTask,
  type Outcome,
  type Subject,
} from './stream.js';
import {
  type Band,
  decodeImage,
  type Preparation,
  type WorkingImage,
  workingImage,
} from './working.js';

/** What a band needs beyond its own rows, and how many of those it should have. */
export type Banding = Pick<Band, 'reach' | 'rows'> & { height: number };

export interface TiledWork<Settings, Plan, Part, Result> {
  preparation(settings: Settings): Preparation;
  /** Called once for each image. Every band gets the plan. */
  plan(
    image: WorkingImage,
    subject: Subject,
    settings: Settings,
  ): Promise<{ plan: Plan; banding: Banding }>;
  /** The part must not be scratch memory, if the image has a band. */
  band(context: Context, image: WorkingImage, plan: Plan, settings: Settings): Part;
  join(
    context: Context,
    parts: Part[],
    image: WorkingImage,
    plan: Plan,
    settings: Settings,
  ): Result;
}

function bandsOf({ size }: WorkingImage, { height, reach, rows }: Banding): Band[] {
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

export function defineTiledTask<Settings extends { limits: ImageLimits }, Plan, Part, Result>(
  module: string,
  name: string,
  work: TiledWork<Settings, Plan, Part, Result>,
): ImageTask<Settings, Result> {
  type Input = { image: WorkingImage; plan: Plan; settings: Settings };
  type Spread = { image: WorkingImage; plan: Plan; bands: Band[]; isLent: Int32Array };

  const runBand = defineTask(module, `${name} band`, (context, { image, plan, settings }: Input) =>
    work.band(context, image, plan, settings),
  );
  const joinBands = defineTask(
    module,
    `${name} join`,
    (context, input: Input & { parts: Part[] }) =>
      work.join(context, input.parts, input.image, input.plan, input.settings),
  );

  const start = defineImageTask(
    module,
    name,
    async (
      context,
      subject,
      settings: Settings,
      { isAlone, warn },
    ): Promise<{ result: Result } | Spread> => {
      const decoded = await decodeImage(subject.image, work.preparation(settings), settings.limits);
      // Inline, other work may run during an await, so scratch memory is taken only after the last.
      const outline = { size: decoded.working, original: decoded.original, planes: [] };
      const { plan, banding } = await work.plan(outline, subject, settings);
      const image = workingImage(context, decoded, warn);
      const bands = bandsOf(image, banding);
      const loan = isAlone && bands.length > 1 && lend(image);
      if (loan) return { ...loan, plan, bands };
      const parts = bands.map((band) =>
        work.band(context, bands.length > 1 ? { ...image, band } : image, plan, settings),
      );
      return { result: work.join(context, parts, image, plan, settings) };
    },
  );

  async function spread(job: Job, { image, plan, bands, isLent }: Spread, settings: Settings) {
    const inputs = bands.map((band) => ({ image: { ...image, band }, plan, settings }));
    try {
      const parts = await job.all(runBand, inputs);
      return { value: await job.run(joinBands, { parts, image, plan, settings }) };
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

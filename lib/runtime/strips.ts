// Schedules the work on a large image as horizontal strips, so that memory does not grow with the
// image's height. If the image is alone in its batch, its strips run in parallel.

import { type Matrix, range, sum } from '../base/matrix.js';
import type { Context } from './context.js';
import type { Job } from './job.js';
import { defineOperation } from './operation.js';
import { sharedFloats, sharedIntegers } from './shared.js';

/** A horizontal part of an image, which is processed independently. */
export interface Strip {
  /** The strip owns the nodes whose centres lie in the pixel rows from `top` up to `bottom`. */
  top: number;
  bottom: number;
  /**
   * A margin in pixels: the nodes within it are computed too, for windows that overlap the edge.
   */
  reach: number;
  /** A further margin, in rows of each layer's grid: the nodes that higher levels pool from. */
  rows: number;
}

/** A strip's margins, and the height in pixels that it should have without them. */
export type StripLayout = Pick<Strip, 'reach' | 'rows'> & { height: number };

/** What the scheduler sees of an image. */
interface Planar {
  size: { height: number };
  planes: Matrix[];
  strip?: Strip;
}

export interface StripSteps<Image, Input, Part, Result> {
  /** If the image has a `strip`, the part must not be scratch memory. */
  strip(context: Context, image: Image, input: Input): Part;
  join(context: Context, parts: Part[], image: Image, input: Input): Result;
}

function stripsOf({ size }: Planar, { height, reach, rows }: StripLayout): Strip[] {
  const count = Math.max(Math.round(size.height / height), 1);
  const edge = (index: number) => Math.round((index * size.height) / count);
  return range(count).map((index) => ({ top: edge(index), bottom: edge(index + 1), reach, rows }));
}

/**
 * This thread's shared buffer for planes, which it lends to one image at a time. It is reused
 * because shared memory is freed only when every thread has collected its garbage. The calling
 * thread clears `isLent` when the image is done.
 */
let space: { floats: Float32Array; isLent: Int32Array; since: number } | undefined;

/** A loan that is older than this belonged to an aborted call, and its space is abandoned. */
const MAX_LOAN_MILLISECONDS = 30_000;

/** Copies an image into this thread's space. Undefined if that is in use. */
function lend<Image extends Planar>(image: Image) {
  const isLent = space !== undefined && Atomics.load(space.isLent, 0) === 1;
  if (space && isLent && performance.now() - space.since < MAX_LOAN_MILLISECONDS) return undefined;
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

export function defineStripScheduler<Image extends Planar, Input, Part, Result>(
  module: string,
  name: string,
  steps: StripSteps<Image, Input, Part, Result>,
) {
  type Work = { image: Image; input: Input };
  type Started = { result: Result } | (Work & { strips: Strip[]; isLent: Int32Array });

  const runStrip = defineOperation(module, `${name} strip`, (context, { image, input }: Work) =>
    steps.strip(context, image, input),
  );
  const joinParts = defineOperation(
    module,
    `${name} join`,
    (context, work: Work & { parts: Part[] }) =>
      steps.join(context, work.parts, work.image, work.input),
  );

  return {
    /** On the thread that has the image: does all the work, or leaves it for the pool. */
    start(
      context: Context,
      { image, input }: Work,
      layout: StripLayout,
      maySpread: boolean,
    ): Started {
      const strips = stripsOf(image, layout);
      const loan = maySpread && strips.length > 1 && lend(image);
      if (loan) return { ...loan, input, strips };
      const parts = strips.map((strip) =>
        steps.strip(context, strips.length > 1 ? { ...image, strip } : image, input),
      );
      return { result: steps.join(context, parts, image, input) };
    },

    /** On the calling thread: does whatever `start` left. */
    async finish(job: Job, started: Started): Promise<Result> {
      if ('result' in started) return started.result;
      const { image, input, strips, isLent } = started;
      try {
        const parts = await job.all(
          runStrip,
          strips.map((strip) => ({ image: { ...image, strip }, input })),
        );
        return await job.run(joinParts, { parts, image, input });
      } finally {
        Atomics.store(isLent, 0, 0);
      }
    },
  };
}

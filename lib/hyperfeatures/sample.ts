// The training sample: a bounded, seeded choice of images, and of nodes within them.

import { errorFrom, HyperfeaturesError } from '../errors.js';
import { type Example, nameOf } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageTask, mapImages } from '../images/stream.js';
import {
  decodeImage,
  type Preparation,
  type WorkingImage,
  workingImage,
} from '../images/working.js';
import { type Rows, takeRows } from '../maths/matrix.js';
import { Random, seedFor } from '../maths/random.js';
import type { Context } from '../runtime/context.js';
import { type Shared, sharedMatrix, sharing, stackRows, unpack } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import { describe } from '../stages/descriptor.js';
import type { Nodes } from '../stages/nodes.js';
import type { Training } from '../training.js';
import { applyLevel, type Stream } from './levels.js';

/** The sample's images are decoded once and kept. This bounds them at 256 MB. */
const MOST_PIXELS = 2 ** 26;

const prepareImages = defineImageTask(
  import.meta.url,
  'prepare',
  async (context, { image }, settings: { preparation: Preparation; limits: ImageLimits }) => {
    const decoded = await decodeImage(image, settings.preparation, settings.limits);
    const { grey, original } = workingImage(context, decoded);
    const kept = sharedMatrix(grey.rows, grey.cols);
    kept.data.set(grey.data);
    return { grey: kept, original };
  },
);

/** Decodes examples until the bound is met. Bad ones are reported and passed over. */
export async function loadSample(
  training: Training,
  examples: Example[],
  preparation: Preparation,
): Promise<WorkingImage[]> {
  const { job, limits } = training;
  const images: WorkingImage[] = [];
  let pixels = 0;
  let firstProblem = '';
  for await (const result of mapImages(job, prepareImages, examples, { preparation, limits })) {
    const { index, item, outcome } = result;
    training.progress('decoding', index + 1, examples.length);
    if (outcome.failure) {
      training.skip(item, errorFrom(outcome.failure));
      firstProblem ||= `. ${nameOf(item, index)}: ${outcome.failure.message}`;
      continue;
    }
    images.push(outcome.value);
    pixels += outcome.value.grey.data.length;
    if (pixels >= MOST_PIXELS) break;
  }
  if (images.length > 0) return images;
  throw new HyperfeaturesError('NO_IMAGES', `The input has no image to train on${firstProblem}`);
}

/** The features that the next level of a stream would get. */
function topFeatures(context: Context, stream: Stream, image: WorkingImage): Nodes {
  let features: Nodes = describe(context, stream.descriptor, image);
  for (const level of stream.levels) features = applyLevel(context, level, features).next();
  return features;
}

const sampleTop = defineTask(
  import.meta.url,
  'sample',
  (
    context,
    input: { stream: Shared<Stream>; image: WorkingImage; count: number; seed: number },
  ) => {
    const { values } = topFeatures(context, unpack(input.stream), input.image);
    return takeRows(values, new Random(input.seed).choose(input.count, values.rows));
  },
);

/** Rows of the features above a stream's levels so far, equally many from each image. */
export function sampleFeatures(
  training: Training,
  stage: string,
  images: WorkingImage[],
  stream: Stream,
): Promise<Rows> {
  const { job, settings } = training;
  const count = Math.ceil(settings.sampleRows / images.length);
  return sharing(stream, async (shared) => {
    const inputs = images.map((image, index) => {
      return { stream: shared, image, count, seed: seedFor(settings.seed, stage, index) };
    });
    const parts: Rows[] = [];
    for await (const part of job.map(sampleTop, inputs)) {
      training.progress(stage, parts.push(part), images.length);
    }
    return stackRows(parts);
  });
}

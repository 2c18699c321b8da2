// The training sample: a bounded, seeded choice of images, and of nodes within them.

import type { Example } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import {
  decodeImage,
  type Preparation,
  type WorkingImage,
  workingImage,
} from '../images/working.js';
import { type Rows, takeRows } from '../maths/matrix.js';
import { Random, seedFor } from '../maths/random.js';
import type { Context } from '../runtime/context.js';
import { type Shared, sharedCopy, sharing, stackRows, unpack } from '../runtime/shared.js';
import { defineTask, move } from '../runtime/task.js';
import { describe } from '../stages/descriptor.js';
import type { Nodes } from '../stages/nodes.js';
import { type DocumentKind, documentsOf } from '../stages/topics.js';
import type { Training } from '../training.js';
import { applyLevel, type Level, type Stream } from './levels.js';

/** The sample's images are decoded once and kept. This bounds them at 256 MB. */
const MOST_PIXELS = 2 ** 26;

const prepareImages = defineImageTask(
  import.meta.url,
  'prepare',
  async (context, { image }, settings: { preparation: Preparation; limits: ImageLimits }) => {
    const decoded = await decodeImage(image, settings.preparation, settings.limits);
    const { grey, original } = workingImage(context, decoded);
    return { grey: { ...grey, data: sharedCopy(grey.data) }, original };
  },
);

/** Decodes examples until the bound is met. Bad ones are reported and passed over. */
export async function loadSample(
  training: Training,
  examples: Example[],
  preparation: Preparation,
): Promise<WorkingImage[]> {
  const images: WorkingImage[] = [];
  let pixels = 0;
  for await (const { value } of training.mapImages('decoding', prepareImages, examples, {
    preparation,
  })) {
    images.push(value);
    pixels += value.grey.data.length;
    if (pixels >= MOST_PIXELS) break;
  }
  if (images.length === 0) throw training.noImages('train on');
  return images;
}

/** A stream so far, and the level being learned on top of it once that has its codebook. */
export interface Unfinished {
  stream: Stream;
  top?: { level: Level; document: DocumentKind };
}

/** What the next stage learns from: the features above the stream, or the top level's documents. */
function rowsToLearn(context: Context, { stream, top }: Unfinished, image: WorkingImage): Rows {
  let features: Nodes = describe(context, stream.descriptor, image);
  for (const level of stream.levels) features = applyLevel(context, level, features).next();
  if (!top) return features.values;
  const { codes } = applyLevel(context, top.level, features);
  return documentsOf(context, top.document, codes, top.level.neighbourhood).values;
}

const sampleImage = defineTask(
  import.meta.url,
  'sample',
  (
    context,
    input: { stack: Shared<Unfinished>; image: WorkingImage; count: number; seed: number },
  ) => {
    const rows = rowsToLearn(context, unpack(input.stack), input.image);
    const taken = takeRows(rows, new Random(input.seed).choose(input.count, rows.rows));
    move(taken.data);
    return taken;
  },
);

/** At most `count` rows for the next stage to learn from, equally many from each image. */
export function sampleRows(
  training: Training,
  stage: string,
  images: WorkingImage[],
  stack: Unfinished,
  count: number,
): Promise<Rows> {
  const { job, settings } = training;
  return sharing(stack, async (shared) => {
    const inputs = images.map((image, index) => ({
      stack: shared,
      image,
      count: Math.ceil(count / images.length),
      seed: seedFor(settings.seed, stage, index),
    }));
    const parts: Rows[] = [];
    for await (const part of job.map(sampleImage, inputs)) {
      training.progress(stage, parts.push(part), images.length);
    }
    return stackRows(parts);
  });
}

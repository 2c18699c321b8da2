// The training sample: a bounded, seeded choice of images, and of nodes within them.

import { type Rows, sum, takeRows } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import type { MaskScheme } from '../../datasets/annotations/mask.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Training } from '../../images/run.js';
import {
  decodeImage,
  type Preparation,
  type WorkingImage,
  workingImage,
} from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import { defineOperation, move } from '../../runtime/operation.js';
import { type Shared, sharing, stackRows, unpack } from '../../runtime/shared.js';
import { describe } from '../descriptors/descriptor.js';
import { applyLevel, type Level, type Stream } from '../levels.js';
import type { Nodes } from '../nodes.js';
import { type Preprocessing, projectNodes } from '../stages/preprocessing.js';
import { type DocumentKind, documentsOf } from '../stages/topics.js';
import { isLarge, keepCrops } from './crops.js';

/** The sample's images are decoded once and kept. This bounds them at 256 MB. */
const MAX_NUMBERS = 2 ** 26;

interface Preparing {
  preparation: Preparation;
  limits: ImageLimits;
  masks?: MaskScheme;
  /** Each image's share of the sample. */
  pixels: number;
  seed: number;
}

const prepareImages = defineImageOperation(
  import.meta.url,
  'prepare',
  async (context, subject, { preparation, limits, masks, pixels, seed }: Preparing, { warn }) => {
    const decoded = await decodeImage(subject.image, preparation, limits);
    const truth =
      isLarge(decoded.working) && (await readGroundTruth(subject, decoded.original, masks, limits));
    const image = workingImage(context, decoded, warn);
    const random = new Random(seedFor(seed, 'crops', subject.index));
    const targets = truth ? truth.objects() : [];
    return keepCrops(image, { patch: preparation.patch, pixels, objects: targets, random });
  },
);

/** Decodes examples until the bound is met. Bad ones are reported and passed over. */
export async function loadSample(
  training: Training,
  examples: Example[],
  preparation: Preparation,
): Promise<WorkingImage[]> {
  const { masks, settings } = training;
  const planes = Math.max(preparation.intensity?.channels?.length ?? 0, 3);
  // The crops around targets take some of the room too.
  const pixels = MAX_NUMBERS / (planes + 1) / examples.length;
  const preparing = { preparation, masks, pixels, seed: settings.seed };
  const images: WorkingImage[] = [];
  let numbers = 0;
  for await (const { value } of training.mapImages(
    'decoding',
    prepareImages,
    examples,
    preparing,
  )) {
    images.push(...value);
    for (const { planes, maps = [] } of value) {
      numbers += sum([...planes, ...maps].map(({ data }) => data.length));
    }
    if (numbers >= MAX_NUMBERS) break;
  }
  if (images.length === 0) throw training.noImages('train on');
  return images;
}

/** A stream so far, and as much of the level on top of it as has been learned. */
export interface Unfinished {
  stream: Stream;
  top?: Preprocessing | { level: Level; document: DocumentKind };
}

/** What the next stage learns from: the features above the stream, or what the top makes of them. */
function rowsToLearn(context: Context, { stream, top }: Unfinished, image: WorkingImage): Rows {
  let features: Nodes = describe(context, stream.descriptor, image);
  for (const level of stream.levels) features = applyLevel(context, level, features).next();
  if (!top) return features.values;
  if (!('level' in top)) return projectNodes(context, top, features).values;
  const { codes } = applyLevel(context, top.level, features);
  return documentsOf(context, top.document, codes, top.level.neighbourhood).values;
}

const sampleImage = defineOperation(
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

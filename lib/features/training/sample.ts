// What the levels learn from: a bounded, seeded choice of images, and of nodes within them.

import { types } from 'node:util';
import { type Rows, sum, takeRows } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import type { Reporter } from '../../runtime/job.js';
import { defineOperation, move } from '../../runtime/operation.js';
import { type Shared, sharedCopy, sharing, stackRows, unpack } from '../../runtime/shared.js';
import { describe } from '../descriptors/descriptor.js';
import { applyLevel, type Level, type Stream } from '../levels.js';
import type { Nodes } from '../nodes.js';
import { type Preprocessing, projectNodes } from '../stages/preprocessing.js';
import { type DocumentKind, documentsOf } from '../stages/topics.js';
import { defineLoader, type Loading } from './loader.js';

/** The sample's images are decoded once and kept, in this much memory. */
const MAX_SAMPLE_BYTES = 2 ** 28;

function inSharedMemory<T extends { data: Float32Array }>(part: T): T {
  return types.isSharedArrayBuffer(part.data.buffer)
    ? part
    : { ...part, data: sharedCopy(part.data) };
}

const loadImages = defineLoader(import.meta.url, 'decoding', {
  needsGroundTruth: false,
  keep: (_context, { size, original, planes, maps }): WorkingImage => ({
    size,
    original,
    planes: planes.map(inSharedMemory),
    maps: maps?.map(inSharedMemory),
  }),
  bytesOf: ({ planes, maps = [] }) => sum([...planes, ...maps].map(({ data }) => data.byteLength)),
});

/** Loads the first `count` good images. */
export async function loadSample(
  run: Run,
  examples: Example[],
  loading: Pick<Loading, 'preparation' | 'masks' | 'seed'>,
  count = examples.length,
): Promise<WorkingImage[]> {
  // Colour takes three planes, and the crops around objects take about as much as one more.
  const planes = Math.max(loading.preparation.intensity?.channels?.length ?? 0, 3) + 1;
  const pixels = MAX_SAMPLE_BYTES / (4 * planes) / count;
  const budget = { images: count, bytes: MAX_SAMPLE_BYTES };
  return (await loadImages(run, examples, { ...loading, pixels, budget }, undefined)).kept;
}

/** A stream's finished levels, and the learned stages of the level that is being trained. */
export interface Unfinished {
  stream: Stream;
  top?: Preprocessing | { level: Level; document: DocumentKind };
}

/** The next stage's training rows: the stream's pooled features, after any stages of `top`. */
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
  run: Reporter,
  images: WorkingImage[],
  stack: Unfinished,
  { stage, count, seed }: { stage: string; count: number; seed: number },
): Promise<Rows> {
  return sharing(stack, async (shared) => {
    const inputs = images.map((image, index) => ({
      stack: shared,
      image,
      count: Math.ceil(count / images.length),
      seed: seedFor(seed, stage, index),
    }));
    const parts: Rows[] = [];
    for await (const part of run.job.map(sampleImage, inputs)) {
      run.progress(stage, parts.push(part), images.length);
    }
    return stackRows(parts);
  });
}

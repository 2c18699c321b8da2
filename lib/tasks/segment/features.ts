// Learns what needs no labels: the channels' statistics, and the context's words.

import { type Matrix, range, takeRows } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { learnStatistics } from '../../features/training/survey.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Run } from '../../images/run.js';
import { decodeImage, type Preparation, workingImage } from '../../images/working.js';
import { stackRows } from '../../runtime/shared.js';
import { learnVocabulary } from '../shared/vocabulary.js';
import { BIN, bandAround, forEachPatches } from './context.js';
import { channelsOf, momentsOf, type Reading, sceneOf } from './input.js';
import type { Features } from './model.js';

/** The side of the smallest image, in pixels. */
const MIN_SIDE = 8;

/** Enough for the statistics and the words to settle. */
const SAMPLE = { images: 48, patches: 12_000 };

/** Votes that are nearly hard tell textures apart best. */
const SOFTNESS = 0.1;

const measureChannels = defineImageOperation(
  import.meta.url,
  'measure channels',
  async (context, { image }, settings: { preparation: Preparation; limits: ImageLimits }) => {
    const decoded = await decodeImage(image, settings.preparation, settings.limits);
    return workingImage(context, decoded).planes.map(momentsOf);
  },
);

/** About `quota` patches of each stream, from a random band of the image. */
const samplePatches = defineImageOperation(
  import.meta.url,
  'sample patches',
  async (
    context,
    { image, index },
    { quota, seed, ...reading }: Reading & { quota: number; seed: number; limits: ImageLimits },
  ) => {
    const decoded = await decodeImage(image, reading.preparation, reading.limits);
    const scene = sceneOf(workingImage(context, decoded).planes, reading);
    const random = new Random(seedFor(seed, 'patches', index));
    const line = random.below(decoded.working.height);
    const band = bandAround(scene, line, line);
    const streams: Matrix[][] = [];
    forEachPatches(context, scene, band, (patches, stream) => {
      streams[stream] ??= [];
      const count = Math.ceil((quota * BIN) / band.height);
      streams[stream].push(takeRows(patches, random.choose(count, patches.rows)));
    });
    return streams;
  },
);

/** `examples` are in random order. */
export async function learnFeatures(
  run: Run,
  examples: Example[],
  bounds: Preparation['bounds'],
  { seed, context, invariance }: { seed: number; context: boolean; invariance: string },
): Promise<Features> {
  const plain = { bounds, patch: MIN_SIDE };
  const { intensity } = await learnStatistics(run, plain, examples);
  const coloured = {
    ...plain,
    intensity,
    needs: intensity?.channels ? undefined : 'colour',
  } as const;
  const sample: Example[] = [];
  const moments = [];
  for await (const { example, value } of run.mapImages('calibrating', measureChannels, examples, {
    preparation: coloured,
  })) {
    moments.push(value);
    if (sample.push(example) === SAMPLE.images) break;
  }
  if (sample.length === 0) throw run.noImages('train on');
  const channels = channelsOf(moments);
  const reading = {
    preparation: channels.length > 1 ? coloured : { ...plain, intensity },
    channels,
    isInvariant: invariance === 'rotation' || undefined,
  };

  const quota = SAMPLE.patches / sample.length;
  const sampled = await Array.fromAsync(
    run.mapImages('learning words', samplePatches, sample, { ...reading, quota, seed }),
    ({ value }) => value,
  );
  if (sampled.length === 0) throw run.noImages('train on');
  const vocabularies = run.job.ordered(range(sampled[0].length), async (stream) => {
    const patches = await stackRows(sampled.flatMap((streams) => streams[stream]));
    // With one word, every neighbourhood has the same histogram.
    const words = context ? undefined : 1;
    return learnVocabulary(run.job, patches, SOFTNESS, seedFor(seed, 'words', stream), words);
  });
  return { ...reading, vocabularies: await Array.fromAsync(vocabularies) };
}

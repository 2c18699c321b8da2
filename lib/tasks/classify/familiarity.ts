// Whether an image is like those that a classifier learned from. It is judged by its word profile,
// which follows from its vector, so that stored vectors are enough to learn from.

import { z } from 'zod';
import { memoised } from '../../base/collections.js';
import {
  asRow,
  joinRows,
  type Matrix,
  normaliseRows,
  range,
  sum,
  zeros,
} from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import type { Descriptor } from '../../features/descriptors/descriptor.js';
import {
  type Encoder,
  encodeImage,
  layoutOf,
  vectorLength,
  voteLength,
} from '../../features/levels.js';
import { wordLayoutOf } from '../../features/stages/output.js';
import { matrix, vector } from '../../formats/tensors.js';
import { contrastOf } from '../../images/intensity.js';
import { workingSize } from '../../images/working.js';
import { isNovel, learnNovelty, type NoveltyDetector } from '../../learn/novelty.js';
import type { Context } from '../../runtime/context.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';

/** Level 0 of each stream, with those of the base descriptor first. */
const profiledLevels = memoised((encoder: Encoder) => {
  const isBase = ({ kind }: Descriptor) => kind === encoder.streams[0].descriptor.kind;
  return layoutOf(encoder)
    .filter(({ depth }) => depth === 0)
    .map(({ descriptor, level, start, end }) => {
      const { words, numbers } = wordLayoutOf(level, voteLength(level));
      return {
        start,
        end,
        words,
        numbers,
        weight: level.output.weight,
        isBase: isBase(descriptor),
      };
    })
    .sort((a, b) => Number(b.isBase) - Number(a.isBase));
});

const profileLength = (encoder: Encoder, onlyBase = false) =>
  encoder.reduction
    ? vectorLength(encoder)
    : sum(profiledLevels(encoder).map(({ words, isBase }) => (isBase || !onlyBase ? words : 0)));

/**
 * How strongly each word of level 0 shows: the square root of the length of its part of the vector.
 * The root lets rare words count. A vector that has been through a final PCA is its own profile.
 */
function profileOf(encoder: Encoder, vector: Float32Array): Float32Array {
  if (encoder.reduction) return vector.slice();
  const profile = new Float32Array(profileLength(encoder));
  let first = 0;
  for (const { start, end, words, numbers, weight } of profiledLevels(encoder)) {
    const own = profile.subarray(first, first + words);
    for (let col = start, word = 0; col < end; word = (word + 1) % words) {
      let squares = 0;
      for (const last = col + numbers; col < last; col++) squares += vector[col] * vector[col];
      own[word] += squares;
    }
    for (let word = 0; word < words; word++) own[word] = Math.sqrt(Math.sqrt(own[word]));
    normaliseRows(asRow(own));
    for (let word = 0; word < words; word++) own[word] *= weight;
    first += words;
  }
  return profile;
}

export const isFamiliar = (
  context: Context,
  encoder: Encoder,
  detector: NoveltyDetector,
  vector: Float32Array,
) => !isNovel(context, detector, profileOf(encoder, vector));

export const familiaritySchema: z.ZodType<NoveltyDetector> = z
  .object({
    bank: matrix,
    spreads: vector,
    maxIsolation: z.number(),
    outliers: matrix.optional(),
    minClearance: z.number(),
  })
  .refine(
    ({ bank, spreads, outliers = bank }) =>
      spreads.length === bank.rows && outliers.cols <= bank.cols,
  );

export const fitsProfile = ({ bank }: NoveltyDetector, encoder: Encoder) =>
  bank.cols === profileLength(encoder);

/** The deviations of a dead camera's noise: none, and then from half a grey level of 8 bits to 64 of them. */
const NOISE_LEVELS = [0, ...range(15).map((step) => 2 ** (step / 2 - 1) / 255)];

/** Some 500 patches, which is enough for a steady profile. */
const DEAD_FRAME = { width: 160, height: 120 };

/** The profiles of blank and noisy frames. Only the base descriptor's part is kept, so that any colour will do. */
function deadFrames(context: Context, encoder: Encoder): Matrix | undefined {
  const { patch, needs, intensity } = encoder.preparation;
  if (needs === 'maps') return undefined;
  const [width, height] = [DEAD_FRAME.width, DEAD_FRAME.height].map((side) =>
    Math.max(side, patch),
  );
  const size = workingSize({ width, height }, encoder.preparation);
  const random = new Random(0);
  const noise = zeros(size.height, size.width).data.map(
    () => contrastOf(intensity) * random.normal(),
  );
  const profiles = NOISE_LEVELS.map((level) => {
    const plane = {
      data: noise.map((value) => 0.5 + level * value),
      rows: size.height,
      cols: size.width,
    };
    const planes = range(intensity?.channels?.length ?? 1).map(() => plane);
    const { data } = encodeImage(context, encoder, { size, original: size, planes });
    return asRow(profileOf(encoder, data).subarray(0, profileLength(encoder, true)));
  });
  return joinRows(profiles);
}

const learnFamiliarity = defineOperation(
  import.meta.url,
  'familiarity',
  (
    context,
    { encoder, bank, groups }: { encoder: Encoder; bank: Matrix; groups: (string | undefined)[] },
  ) => learnNovelty(context, bank, groups, deadFrames(context, encoder)),
);

/** The bank adds 1.4 MB to a default model, and at most 8 MB to any. */
const MAX_BANK = { rows: 1024, floats: 2 ** 21 };

/** Gathers the bank as the vectors of the examples go by. */
export class FamiliarityLearner {
  readonly #chosen: Set<number>;
  readonly #profiles: Matrix[] = [];
  readonly #groups: (string | undefined)[] = [];

  /** `strata` has each example's class. The classes take turns, so that the bank lacks no rare one. */
  constructor(
    private readonly encoder: Encoder,
    strata: unknown[],
  ) {
    const count = Math.min(MAX_BANK.rows, Math.floor(MAX_BANK.floats / profileLength(encoder)));
    const ranked = [...Map.groupBy(strata.keys(), (index) => strata[index]).values()]
      .flatMap((members) => members.map((index, rank) => ({ index, rank })))
      .sort((a, b) => a.rank - b.rank);
    this.#chosen = new Set(ranked.slice(0, count).map(({ index }) => index));
  }

  add(index: number, vector: Float32Array, group?: string): void {
    if (!this.#chosen.has(index)) return;
    this.#profiles.push(asRow(profileOf(this.encoder, vector)));
    this.#groups.push(group);
  }

  async learn(job: Job): Promise<NoveltyDetector | undefined> {
    if (this.#profiles.length < 2) return undefined;
    return job.run(learnFamiliarity, {
      encoder: this.encoder,
      bank: joinRows(this.#profiles),
      groups: this.#groups,
    });
  }
}

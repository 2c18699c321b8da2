// The coding stage: hard vector quantisation, soft vector quantisation, or a Gaussian mixture.

import type { Affine } from '../backend/backend.js';
import { argMax, type Rows, range, rowOf, sum, takeRows } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { centresOf, gaussiansOf, hardCodes, softCodes } from './codes.js';
import { type FitOptions, fit } from './learner.js';
import {
  expectationMaximisation,
  kMeans,
  type Mixture,
  meanVariance,
  mixtureAt,
  withVarianceFloor,
} from './mixture.js';
import { unproject } from './projection.js';
import { seedCentres } from './seeding.js';

export const CODERS = ['vq', 'soft-vq', 'gmm'] as const;
export type CoderKind = (typeof CODERS)[number];

export interface Coder {
  kind: CoderKind;
  mixture: Mixture;
  /** Divides the log-likelihoods of a soft coder: above 1, a row votes for more words. */
  temperature: number;
  /** A soft coder gives no vote to a word with less than this share of the best word's. */
  cutoff: number;
}

/** A floor for when all rows are identical, and their variance is zero. */
const MIN_VARIANCE = 1e-10;

/** Each row's votes for the coder's words. They sum to 1, and are scratch memory. */
export function code(context: Context, coder: Coder, rows: Rows) {
  const { kind, mixture, cutoff } = coder;
  const { codebook, temperature } = context.derived(coder, () => ({
    codebook:
      kind === 'gmm'
        ? gaussiansOf(context, mixture, rows)
        : centresOf(context, mixture.means, rows),
    // Soft VQ is a mixture of equal-weight, isotropic Gaussians with the clusters' mean variance.
    temperature:
      coder.temperature * (kind === 'gmm' ? 1 : Math.max(meanVariance(mixture), MIN_VARIANCE)),
  }));
  if (kind === 'vq') return hardCodes(context, codebook, rows);
  return softCodes(context, codebook, rows, { temperature, cutoff }).codes;
}

/**
 * A centre is the stop word if its cosine with (1, ..., 1) exceeds this: all its bins are alike.
 */
const STOP_WORD_COSINE = 0.95;

/**
 * A descriptor has unit length unless it is faded, so a centre shorter than this is mostly blank.
 */
const BLANK_LENGTH = 0.5;

/**
 * Deletes one word: the stop word of the paper's footnote 4 if there is one, or else the least
 * used. The stop word is the SIFT centre of uniform noise, which swallows most patches of a fine
 * texture. The blank word is flat too, but short, and it stays.
 */
function withoutStopWord(mixture: Mixture, projection?: Affine): Mixture {
  const { means, variances, weights } = mixture;
  const descriptors = unproject(projection, means);
  const flatness = range(means.rows).map((word) => {
    const centre = rowOf(descriptors, word);
    const length = Math.hypot(...centre);
    return length < BLANK_LENGTH ? 0 : sum(centre) / (length * Math.sqrt(centre.length));
  });
  const flattest = argMax(flatness);
  const deleted =
    flatness[flattest] > STOP_WORD_COSINE ? flattest : argMax(weights.map((weight) => -weight));
  const kept = range(means.rows).filter((word) => word !== deleted);
  const total = sum(kept.map((word) => weights[word]));
  return {
    ...mixture,
    means: takeRows(means, kept),
    variances: takeRows(variances, kept),
    weights: Float32Array.from(kept, (word) => weights[word] / total),
  };
}

export interface CoderPlan extends Omit<Coder, 'mixture'> {
  words: number;
  /**
   * The minimum variance of a Gaussian, as a fraction of the mean variance within k-means clusters.
   */
  varianceFloor: number;
  /** Whether the rows are SIFT descriptors whose stop word vector quantisation should delete. */
  stopWord: boolean;
}

type CoderOptions = CoderPlan &
  FitOptions & {
    seed: number;
    /** The projection that was applied to the rows. */
    projection?: Affine;
  };

/** What updates a coder's mixture. */
export const learnerOf = ({ kind }: Coder) => (kind === 'gmm' ? expectationMaximisation : kMeans);

/** The k-means iterations that initialise EM. */
export const ROUNDS_BEFORE_EM = 10;

/** A quick k-means, for centres that need not have converged. `rows` is in shared memory. */
export async function learnClusters(
  job: Job,
  rows: Rows,
  count: number,
  seed: number,
  tolerance = 0,
) {
  const start = mixtureAt(await seedCentres(job, rows, count, seed));
  const rounds = { iterations: ROUNDS_BEFORE_EM, tolerance };
  return (await fit(job, kMeans, start, rows, rounds)).parameters;
}

/** `rows` is in shared memory. */
export async function learnCoder(job: Job, rows: Rows, options: CoderOptions): Promise<Coder> {
  const { kind, temperature, cutoff, words, seed } = options;
  const coderOf = (mixture: Mixture) => ({ kind, mixture, temperature, cutoff });
  if (kind !== 'gmm') {
    const { stopWord } = options;
    const start = mixtureAt(await seedCentres(job, rows, words + Number(stopWord), seed));
    const { parameters } = await fit(job, kMeans, start, rows, options);
    return coderOf(stopWord ? withoutStopWord(parameters, options.projection) : parameters);
  }
  const clusters = await learnClusters(job, rows, words, seed, options.tolerance);
  const floor = Math.max(options.varianceFloor * meanVariance(clusters), MIN_VARIANCE);
  const gaussians = withVarianceFloor(clusters, floor);
  return coderOf((await fit(job, expectationMaximisation, gaussians, rows, options)).parameters);
}

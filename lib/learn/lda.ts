// Latent Dirichlet allocation by variational EM, with point estimates of α and β as in Blei, Ng and
// Jordan. The E-step is the backend's.

import type { InferenceOptions, TopicStatistics, Topics } from '../backend/backend.js';
import { digamma, inverseDigamma, logGamma } from '../base/gamma.js';
import {
  addColumnSums,
  blocksOf,
  clamp,
  type Matrix,
  type Rows,
  rowOf,
  type SparseMatrix,
  sliceRows,
  sum,
  zeros,
} from '../base/matrix.js';
import { Random } from '../base/random.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { sharedMatrix } from '../runtime/shared.js';
import { defineLearner, type FitOptions, fit } from './learner.js';
import { seedCentres } from './seeding.js';

/** The floors on α and β are those that the kernels require: see {@link Topics}. */
export const MIN_ALPHA = 1e-6;
/** With more, the sum of a million topics' α would overflow the kernels' digamma. */
export const MAX_ALPHA = 1000;
export const MIN_BETA = 1e-12;

export interface Lda extends Topics {
  /** How many words of an average document each topic explains. */
  usage: Float32Array;
  inference: InferenceOptions;
}

/** Each document's γ, from a uniform start. The result is scratch memory. */
export function inferGamma(context: Context, lda: Lda, documents: Rows): Matrix {
  const gamma = context.matrix('gamma', documents.rows, lda.alpha.length);
  gamma.data.fill(0);
  context.backend.inferTopics(lda, documents, lda.inference, gamma);
  return gamma;
}

/** A document that may stop early takes about this many rounds. */
const USUAL_ROUNDS = 15;

/**
 * Roughly the multiply-adds of inference for a document of `words` distinct words. The constants
 * allow for fixed costs per topic and per word. Changing them changes block sizes, and so rounding.
 */
export function inferenceCost({ alpha, inference }: Lda, words: number): number {
  const { iterations, tolerance } = inference;
  const rounds = tolerance > 0 ? Math.min(iterations, USUAL_ROUNDS) : iterations;
  return ((alpha.length + 30) * (words + 50) * rounds) / 5;
}

interface LdaTraining extends Lda {
  learnsAlpha: boolean;
  /**
   * In batch training: every document's γ, in shared memory, and how many EM iterations have run.
   */
  previous?: { gamma: Matrix; rounds: number };
}

/**
 * Warm-starting a document from its last γ never lowers the bound, but seldom escapes a local
 * optimum. So in each iteration, one document in this many also tries a fresh start.
 */
const DOCUMENTS_PER_RESTART = 4;

/** Replaces each γ by that of a fresh start, where that has the better bound. */
function restart(context: Context, lda: Lda, documents: Rows, gamma: Matrix): void {
  const fresh = inferGamma(context, lda, documents);
  const bounds = context.floats('bounds', documents.rows);
  const freshBounds = context.floats('fresh bounds', documents.rows);
  context.backend.inferTopics(lda, documents, { ...lda.inference, iterations: 1 }, gamma);
  context.backend.scoreTopics(lda, documents, gamma, bounds);
  context.backend.scoreTopics(lda, documents, fresh, freshBounds);
  for (let row = 0; row < documents.rows; row++) {
    if (freshBounds[row] > bounds[row]) rowOf(gamma, row).set(rowOf(fresh, row));
  }
}

/** The E-step for a block of documents. `first` is the index of its first one. */
function expectGamma(context: Context, lda: LdaTraining, documents: Rows, first: number): Matrix {
  if (!lda.previous) return inferGamma(context, lda, documents);
  const { rounds } = lda.previous;
  const gamma = sliceRows(lda.previous.gamma, first, first + documents.rows);
  const size = Math.ceil(documents.rows / DOCUMENTS_PER_RESTART);
  const gammas = blocksOf(gamma, size);
  for (const [index, part] of blocksOf(documents, size).entries()) {
    if (rounds > 0 && index === rounds % gammas.length) restart(context, lda, part, gammas[index]);
    else context.backend.inferTopics(lda, part, lda.inference, gammas[index]);
  }
  return gamma;
}

function statisticsIn<Sums extends Float32Array | Float64Array>(sums: Sums, { alpha }: Lda) {
  const [logProportions, counts] = [sums.subarray(0, alpha.length), sums.subarray(alpha.length)];
  return { logProportions, counts } as TopicStatistics<Sums>;
}

/** Fixed-point steps in each M-step. They need not converge, as the next M-step continues them. */
const ALPHA_STEPS = 20;

/** Minka's fixed point for a Dirichlet's maximum likelihood. No step lowers the bound. */
function updateAlpha(old: Float32Array, meanLogProportions: Float64Array): Float32Array {
  if (old.length === 1) return old;
  const alpha = Float64Array.from(old);
  for (let step = 0; step < ALPHA_STEPS; step++) {
    const shared = digamma(sum(alpha));
    for (let k = 0; k < alpha.length; k++) {
      const best = inverseDigamma(shared + meanLogProportions[k]);
      alpha[k] = clamp(best, MIN_ALPHA, MAX_ALPHA);
    }
  }
  return Float32Array.from(alpha);
}

/** β from each word's count in each topic, and each topic's total. */
export function normaliseTopics(counts: ArrayLike<number>, words: number, topics: number) {
  const totals = new Float64Array(topics);
  for (let word = 0, at = 0; word < words; word++) {
    for (let k = 0; k < topics; k++) totals[k] += counts[at++];
  }
  const beta = zeros(words, topics);
  for (let word = 0, at = 0; word < words; word++) {
    for (let k = 0; k < topics; k++, at++) {
      beta.data[at] = totals[k] > 0 ? Math.max(counts[at] / totals[k], MIN_BETA) : 1 / words;
    }
  }
  return { beta, totals };
}

/** The cost estimate assumes that a document has at most this many distinct words. */
const USUAL_WORDS = 200;

/** The objective is the variational bound on the log-likelihood. Rows are counts. */
export const variationalEm = defineLearner<LdaTraining>(import.meta.url, 'LDA', {
  size: ({ beta }) => (beta.rows + 1) * beta.cols,
  cost: (lda) => 2 * inferenceCost(lda, Math.min(lda.beta.rows, USUAL_WORDS)),
  accumulate(context, lda, documents, sums, first) {
    const { rows } = documents;
    const gamma = expectGamma(context, lda, documents, first);
    const bounds = context.floats('bounds', rows);
    context.backend.scoreTopics(lda, documents, gamma, bounds, statisticsIn(sums, lda));
    const prior = logGamma(sum(lda.alpha)) - sum(Array.from(lda.alpha, logGamma));
    return sum(bounds) + rows * prior;
  },
  recall(lda, sums, documents) {
    const { alpha, usage } = lda;
    const { counts, logProportions } = statisticsIn(sums, lda);
    const shared = digamma(sum(alpha));
    for (let k = 0; k < alpha.length; k++) {
      logProportions[k] += documents * (digamma(alpha[k]) - shared);
    }
    for (let at = 0; at < counts.length; at++) counts[at] += documents * usage[at % alpha.length];
  },
  update(_, lda, sums, documents) {
    const { counts, logProportions } = statisticsIn(sums, lda);
    const expected = counts.slice();
    for (let at = 0; at < expected.length; at++) expected[at] *= lda.beta.data[at];
    const { beta, totals } = normaliseTopics(expected, lda.beta.rows, lda.beta.cols);
    const means = logProportions.map((total) => total / documents);
    const alpha = lda.learnsAlpha ? updateAlpha(lda.alpha, means) : lda.alpha;
    const usage = Float32Array.from(totals, (total) => total / documents);
    const previous = lda.previous && { ...lda.previous, rounds: lda.previous.rounds + 1 };
    return { ...lda, beta, alpha, usage, ...(previous && { previous }) };
  },
});

/**
 * Each topic starts as one k-means++ seed document, smoothed with a jittered mean of all the seeds.
 */
const topicsFromSeeds = defineOperation(
  import.meta.url,
  'topics from seeds',
  (_, { seeds, seed }: { seeds: Matrix; seed: number }) => {
    const { rows: topics, cols: words } = seeds;
    const random = new Random(seed);
    // A pseudo-count of a tenth of the mean, so that no word starts with zero probability.
    const common = new Float64Array(words).fill(sum(seeds.data) / words / 10 || 1);
    addColumnSums(seeds, common);
    const counts = new Float64Array(words * topics);
    for (let at = 0; at < counts.length; at++) {
      const [word, topic] = [Math.floor(at / topics), at % topics];
      const blur = ((0.5 + random.next()) * common[word]) / topics;
      counts[at] = seeds.data[topic * words + word] + blur;
    }
    return normaliseTopics(counts, words, topics).beta;
  },
);

export interface LdaOptions extends FitOptions {
  topics: number;
  /** A fixed α. Without it α is learned. */
  alpha?: Float32Array;
  /** The starting β. */
  beta?: Matrix;
  inference: InferenceOptions;
  seed: number;
}

/** A learned α starts symmetric, with this sum, but with no entry above 1. */
const INITIAL_ALPHA_SUM = 10;

/** `documents` is in shared memory. */
export async function learnLda(job: Job, documents: SparseMatrix, options: LdaOptions) {
  const { topics, inference, seed } = options;
  const beta =
    options.beta ??
    (await job.run(topicsFromSeeds, {
      seeds: await seedCentres(job, documents, topics, seed),
      seed,
    }));
  const start: LdaTraining = {
    beta,
    alpha: options.alpha ?? new Float32Array(topics).fill(Math.min(INITIAL_ALPHA_SUM / topics, 1)),
    usage: new Float32Array(topics),
    inference,
    learnsAlpha: !options.alpha,
    previous: { gamma: sharedMatrix(documents.rows, topics), rounds: 0 },
  };
  const { parameters, history, converged } = await fit(
    job,
    variationalEm,
    start,
    documents,
    options,
  );
  const { learnsAlpha: _, previous: __, ...lda } = parameters;
  return { lda: lda as Lda, history, converged };
}

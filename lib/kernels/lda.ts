import { z } from 'zod';
import { MAX_WORDS } from '../backend/backend.js';
import { HyperfeaturesError } from '../base/errors.js';
import { type Matrix, toSparse, transpose } from '../base/matrix.js';
import { type CallOptions, integer, number, parseOptions } from '../base/options.js';
import {
  inferenceCost,
  inferGamma,
  type Lda as LdaParameters,
  learnLda,
  MAX_ALPHA,
  MIN_ALPHA,
  normaliseTopics,
} from '../learn/lda.js';
import { jobForCall } from '../runtime/job.js';
import { defineOperation, move } from '../runtime/operation.js';
import { stackRows } from '../runtime/shared.js';
import { recycle } from '../runtime/spare.js';
import { type Block, defineBlockOperation, mapRows } from './blocks.js';
import { type FitOptions, type FitReport, fitShape, startFit, startingMatrix } from './fitting.js';
import { checkMatrix, checkSize, numberedBlocks } from './rows.js';

export interface LdaOptions extends FitOptions {
  /** The Dirichlet prior on a document's topics. A given one is fixed. Default: learned, per topic. */
  alpha?: number;
  /** The starting topics, [k x words]. Default: well-spread documents. */
  init?: Matrix;
  /** The maximum rounds of inference for one document. Default: 100. */
  documentIterations?: number;
  /** The mean change of γ at which a document's inference stops. Default: 0.001. */
  documentTolerance?: number;
}

export interface Lda extends FitReport {
  /** β: [k x words]. Each row sums to 1. */
  topics: Matrix;
  /** [k] */
  alpha: Float32Array;
  /** Each document's expected share of each topic, which is γ normalised: [rows x k]. */
  infer(counts: Matrix, options?: CallOptions): Promise<Matrix>;
}

function badCounts(name: string, row: number): HyperfeaturesError {
  const message = `Row ${row} of ${name} holds NaN or a negative number, or sums to over 1e9`;
  return new HyperfeaturesError('INVALID_DATA', message);
}

function documentsIn(name: string, rows: Matrix, first = 0) {
  const documents = toSparse(rows);
  const { offsets, data } = documents;
  for (let row = 0; row < rows.rows; row++) {
    let total = 0;
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) {
      total += data[entry] > 0 ? data[entry] : Number.NaN;
    }
    if (!(total <= MAX_WORDS)) throw badCounts(name, first + row);
  }
  return documents;
}

/** How many dense counts one operation makes sparse, which bounds its time. */
const COUNTS_PER_BLOCK = 2 ** 20;

const compress = defineOperation(
  import.meta.url,
  'compress',
  (_, { rows, first }: Omit<Block<never>, 'parameters'>) => documentsIn('the counts', rows, first),
);

const inferBlock = defineBlockOperation(
  import.meta.url,
  'infer',
  (context, { parameters: lda, rows, first }: Block<LdaParameters>) => {
    const { data: gamma, cols } = inferGamma(context, lda, rows);
    const shares = new Float32Array(gamma.length);
    for (let start = 0; start < gamma.length; start += cols) {
      let total = 0;
      for (let at = start; at < start + cols; at++) total += gamma[at];
      if (Number.isNaN(total)) throw badCounts('the counts', first + start / cols);
      const scale = 1 / total;
      for (let at = start; at < start + cols; at++) shares[at] = gamma[at] * scale;
    }
    return move(shares);
  },
);

function startingBeta(init: Matrix, topics: number, words: number): Matrix {
  const matrix = startingMatrix('init', init, topics, words);
  documentsIn('init', matrix);
  return normaliseTopics(transpose(matrix).data, words, topics).beta;
}

/** Roughly the multiply-adds that a round of EM costs, for each count and topic. */
const COST_OF_A_ROUND = 20;

const shape = {
  ...fitShape,
  alpha: number(Number.MIN_VALUE, MAX_ALPHA).optional(),
  init: z.custom<Matrix>().optional(),
  documentIterations: integer(1, 1e6).default(100),
  documentTolerance: number(0, 1e6).default(1e-3),
};

/**
 * Latent Dirichlet allocation by variational EM. A row holds a document's count of each word, which
 * may be fractional. `history` is the bound on the log-likelihood, and never falls.
 *
 * @example
 * const lda = await fitLda(counts, { k: 100, iterations: 20 });
 * const shares = await lda.infer(counts);
 */
export async function fitLda(counts: Matrix, options: LdaOptions): Promise<Lda> {
  const parsed = parseOptions(shape, options);
  const { k, init, alpha } = parsed;
  const { job, lasting, rows } = await startFit(counts, parsed, COST_OF_A_ROUND);
  const { cols } = rows;
  checkSize('rows x k', rows.rows, k);
  const blocks = numberedBlocks(rows, Math.ceil(COUNTS_PER_BLOCK / cols));
  const { lda, history, converged } = await learnLda(
    job,
    await stackRows(await job.all(compress, blocks)),
    {
      ...parsed,
      topics: k,
      // A smaller α than MIN_ALPHA would make no difference: unused topics are already negligible.
      alpha: alpha === undefined ? undefined : new Float32Array(k).fill(Math.max(alpha, MIN_ALPHA)),
      beta: init && startingBeta(init, k, cols),
      inference: { iterations: parsed.documentIterations, tolerance: parsed.documentTolerance },
    },
  );
  recycle(rows.data);
  return {
    topics: transpose(lda.beta),
    alpha: lda.alpha.slice(),
    history,
    converged,
    async infer(given, call) {
      const input = checkMatrix('the counts', given, { cols });
      const layout = { cost: inferenceCost(lda, cols), width: k, Out: Float32Array };
      const data = await mapRows(jobForCall(lasting, call), inferBlock, lda, input, layout);
      return { data, rows: input.rows, cols: k };
    },
  };
}

import { z } from 'zod';
import { HyperfeaturesError } from '../errors.js';
import { blocksOf, type Matrix, rowOf, sum, toSparse, transpose } from '../maths/matrix.js';
import { type CallOptions, integer, jobForCall, number, parseOptions } from '../options.js';
import { stackRows } from '../runtime/shared.js';
import { defineTask, move } from '../runtime/task.js';
import {
  inferGamma,
  type Lda as LdaParameters,
  LEAST_ALPHA,
  LEAST_BETA,
  learnLda,
  variationalEm,
} from '../stages/lda.js';
import { type FitOptions, type FitReport, fitShape, startFit, startingMatrix } from './fitting.js';
import { type Block, checkMatrix, checkSize, mapRows } from './rows.js';

export interface LdaOptions extends FitOptions {
  /** The Dirichlet prior on a document's topics. A given one is fixed. Default: learned, per topic. */
  alpha?: number;
  /** The starting topics, [k x words]. Default: well-spread documents. */
  init?: Matrix;
  /** The most rounds of inference for one document. Default: 100. */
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

/** Larger counts would overflow the float32 that inference works in. */
const MOST_WORDS = 1e9;

function documentsIn(name: string, rows: Matrix, first = 0) {
  const documents = toSparse(rows);
  for (let row = 0; row < rows.rows; row++) {
    const counts = documents.data.subarray(documents.offsets[row], documents.offsets[row + 1]);
    if (counts.every((count) => count > 0) && sum(counts) <= MOST_WORDS) continue;
    const message = `Row ${first + row} of ${name} holds NaN or a negative number, or sums to over 1e9`;
    throw new HyperfeaturesError('INVALID_DATA', message);
  }
  return documents;
}

const compress = defineTask(
  import.meta.url,
  'compress',
  (_, { rows, first }: Omit<Block<never>, 'parameters'>) => documentsIn('the counts', rows, first),
);

function normaliseRows(matrix: Matrix, least: number): Matrix {
  for (let row = 0; row < matrix.rows; row++) {
    const values = rowOf(matrix, row);
    const total = sum(values);
    for (let col = 0; col < matrix.cols; col++) {
      values[col] = total > 0 ? Math.max(values[col] / total, least) : 1 / matrix.cols;
    }
  }
  return matrix;
}

const inferBlock = defineTask(
  import.meta.url,
  'infer',
  (context, { parameters: lda, rows, first }: Block<LdaParameters>) => {
    const gamma = inferGamma(context, lda, documentsIn('the counts', rows, first));
    return move(normaliseRows(gamma, 0).data.slice());
  },
);

function startingBeta(init: Matrix, topics: number, words: number): Matrix {
  const matrix = startingMatrix('init', init, topics, words);
  documentsIn('init', matrix);
  return transpose(normaliseRows(matrix, LEAST_BETA));
}

const shape = {
  ...fitShape,
  alpha: number(Number.MIN_VALUE, 1e6).optional(),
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
  const { job, lasting, rows } = await startFit(counts, parsed, 20);
  const { cols } = rows;
  checkSize('rows x k', rows.rows, k);
  const size = Math.ceil(2 ** 20 / cols);
  const blocks = blocksOf(rows, size).map((block, index) => ({ rows: block, first: index * size }));
  const { lda, history, converged } = await learnLda(
    job,
    await stackRows(await job.all(compress, blocks)),
    {
      ...parsed,
      topics: k,
      // Below the least α, a topic that a document does not use is just as absent.
      alpha:
        alpha === undefined ? undefined : new Float32Array(k).fill(Math.max(alpha, LEAST_ALPHA)),
      beta: init && startingBeta(init, k, cols),
      inference: { iterations: parsed.documentIterations, tolerance: parsed.documentTolerance },
    },
  );
  return {
    topics: transpose(lda.beta),
    alpha: lda.alpha.slice(),
    history,
    converged,
    async infer(given, call) {
      const input = checkMatrix('the counts', given, { cols });
      const layout = {
        cost: variationalEm.cost({ ...lda, learnsAlpha: false }),
        width: k,
        Out: Float32Array,
      };
      const data = await mapRows(jobForCall(lasting, call), inferBlock, lda, input, layout);
      return { data, rows: input.rows, cols: k };
    },
  };
}

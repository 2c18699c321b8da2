import { z } from 'zod';
import { invalid } from '../base/errors.js';
import { copyMatrix, type Matrix, sum } from '../base/matrix.js';
import { type CallOptions, callShape, number, parseOptions } from '../base/options.js';
import { ROUNDS_BEFORE_EM } from '../learn/coder.js';
import { gaussiansOf, softCodes } from '../learn/codes.js';
import { fit } from '../learn/learner.js';
import {
  EXACT_POSTERIORS,
  expectationMaximisation,
  kMeans,
  type Mixture,
  mixtureAt,
  unusedWords,
  withVarianceFloor,
} from '../learn/mixture.js';
import type { Context } from '../runtime/context.js';
import { type Job, jobForCall } from '../runtime/job.js';
import { move } from '../runtime/operation.js';
import { recycle } from '../runtime/spare.js';
import { aggregate, sumMoments } from './aggregate.js';
import { type Block, defineBlockOperation, mapRows } from './blocks.js';
import {
  type FitOptions,
  type FitReport,
  fitShape,
  startFit,
  startingCentres,
  startingMatrix,
} from './fitting.js';
import { badRow, checkMatrix, type IntoOptions, intoShape, resultIn } from './rows.js';

export interface GmmParameters {
  /** [k x cols] */
  means: Matrix;
  /** [k x cols] */
  variances: Matrix;
  /** [k], summing to 1. */
  weights: Float32Array;
}

export interface GmmOptions extends FitOptions {
  /** Where EM starts: a whole mixture, or only its means. Default: a short k-means. */
  init?: GmmParameters | Matrix;
  /** The minimum variance. Default: 1e-6, times the rows' variance if that is below 1. */
  varianceFloor?: number;
}

export interface Gmm extends GmmParameters, FitReport {
  /** How many components have no row, as happens with fewer distinct rows than k. */
  unused: number;
  /** Each row's probability of each component: [rows x k]. */
  posteriors(rows: Matrix, options?: CallOptions & IntoOptions): Promise<Matrix>;
  /** The improved Fisher vector of some rows: the k x cols terms of the means, then the variances'. */
  fisherVector(rows: Matrix, options?: CallOptions): Promise<Float32Array>;
}

function codesOf(context: Context, { parameters: mixture, rows, first }: Block<Mixture>) {
  const codebook = context.derived(mixture, () => gaussiansOf(context, mixture, rows));
  const { codes } = softCodes(context, codebook, rows, EXACT_POSTERIORS);
  for (let row = 0; row < rows.rows; row++) {
    if (codes.offsets[row] === codes.offsets[row + 1]) throw badRow('the rows', first + row);
  }
  return codes;
}

const posteriorsOfBlock = defineBlockOperation(
  import.meta.url,
  'posteriors',
  (context, block: Block<Mixture>) => {
    const codes = codesOf(context, block);
    const out = block.into ?? move(new Float32Array(codes.rows * codes.cols));
    context.backend.densify(codes, out);
    return out;
  },
);

const momentsOfBlock = defineBlockOperation(
  import.meta.url,
  'moments',
  (context, block: Block<Mixture>) =>
    sumMoments(context, block.parameters.means, block.rows, codesOf(context, block)),
);

const posteriorsShape = { ...callShape, ...intoShape };

function givenMixture(init: GmmParameters, k: number, cols: number): Mixture {
  const means = startingMatrix('init.means', init.means, k, cols);
  const variances = startingMatrix('init.variances', init.variances, k, cols);
  const weights = Float32Array.from(init.weights ?? []);
  const total = sum(weights);
  if (weights.length !== k || !weights.every((weight) => weight > 0) || !Number.isFinite(total)) {
    throw invalid('init.weights', `${k} positive numbers`, init.weights, 'INVALID_DATA');
  }
  if (variances.data.some((variance) => variance < 0)) {
    throw invalid('init.variances', 'positive', variances.data, 'INVALID_DATA');
  }
  return { means, variances, weights: weights.map((weight) => weight / total), varianceFloor: 0 };
}

async function startingMixture(job: Job, rows: Matrix, { k, init, seed = 0 }: GmmOptions) {
  if (init && typeof init === 'object' && 'means' in init) return givenMixture(init, k, rows.cols);
  const means = await startingCentres(job, rows, k, seed, init);
  // Given means are kept: one round of k-means only estimates their variances and weights.
  const rounds = { iterations: init ? 1 : ROUNDS_BEFORE_EM, tolerance: 1e-4 };
  const { parameters } = await fit(job, kMeans, mixtureAt(means), rows, rounds);
  return init ? { ...parameters, means } : parameters;
}

const shape = {
  ...fitShape,
  init: z.custom<GmmOptions['init']>().optional(),
  varianceFloor: number(1e-30, 1e30).optional(),
};

/**
 * A Gaussian mixture with diagonal covariances, by EM. `history` is the mean log-likelihood.
 *
 * @example
 * const gmm = await fitGmm(descriptors, { k: 200, iterations: 20 });
 * const posteriors = await gmm.posteriors(descriptors);
 */
export async function fitGmm(matrix: Matrix, options: GmmOptions): Promise<Gmm> {
  const parsed = parseOptions(shape, options);
  const { job, lasting, rows, spread } = await startFit(matrix, parsed);
  const floor = parsed.varianceFloor ?? Math.max(1e-6 * Math.min(spread || 1, 1), 1e-30);
  const start = withVarianceFloor(await startingMixture(job, rows, parsed), floor);
  const fitted = await fit(job, expectationMaximisation, start, rows, parsed);
  recycle(rows.data);

  const mixture = fitted.parameters;
  const { means, variances, weights } = mixture;
  const { rows: k, cols } = means;
  return {
    means: copyMatrix(means),
    variances: copyMatrix(variances),
    weights: weights.slice(),
    unused: unusedWords(mixture).length,
    history: fitted.history.map((logLikelihood) => logLikelihood / rows.rows),
    converged: fitted.converged,
    async posteriors(given, call) {
      const { signal, into } = parseOptions(posteriorsShape, call);
      const input = checkMatrix('the rows', given, { cols });
      const layout = {
        cost: 2 * k * cols,
        width: k,
        Out: Float32Array,
        into: into && resultIn(into, input.rows * k),
      };
      const data = await mapRows(lasting.until(signal), posteriorsOfBlock, mixture, input, layout);
      return { data, rows: input.rows, cols: k };
    },
    fisherVector: async (given, call) =>
      aggregate(
        jobForCall(lasting, call),
        'fisher',
        momentsOfBlock,
        mixture,
        checkMatrix('the rows', given, { cols }),
      ),
  };
}

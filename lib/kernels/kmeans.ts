import { z } from 'zod';
import { copyMatrix, type Matrix } from '../base/matrix.js';
import { type CallOptions, parseOptions } from '../base/options.js';
import { centresOf, hardCodes } from '../learn/codes.js';
import { Accumulator, fit } from '../learn/learner.js';
import { kMeans, type Mixture, mixtureAt, unusedWords } from '../learn/mixture.js';
import type { Context } from '../runtime/context.js';
import { jobForCall } from '../runtime/job.js';
import { move } from '../runtime/operation.js';
import { recycle } from '../runtime/spare.js';
import { aggregate, sumMoments } from './aggregate.js';
import { type Block, defineBlockOperation, mapRows } from './blocks.js';
import { type FitOptions, type FitReport, fitShape, startFit, startingCentres } from './fitting.js';
import { badRow, checkMatrix } from './rows.js';

export interface KMeansOptions extends FitOptions {
  /** The starting centres, [k x cols]. Default: chosen by k-means++. */
  init?: Matrix;
}

export interface KMeans extends FitReport {
  /** [k x cols] */
  centres: Matrix;
  /** The sum of squared distances from the rows to their nearest centres. */
  inertia: number;
  /** How many centres have no row, as happens with fewer distinct rows than k. */
  unused: number;
  /** The index of each row's nearest centre; the lowest, if several are equally near. */
  assign(rows: Matrix, options?: CallOptions): Promise<Int32Array>;
  /** The VLAD of some rows, [k x cols], with signed square roots and of unit length. */
  vlad(rows: Matrix, options?: CallOptions): Promise<Float32Array>;
}

function codesOf(context: Context, { parameters: { means }, rows, first }: Block<Mixture>) {
  const codebook = context.derived(means, () => centresOf(context, means, rows));
  const codes = hardCodes(context, codebook, rows);
  if (codes.indices.includes(-1)) throw badRow('the rows', first + codes.indices.indexOf(-1));
  return codes;
}

const assignBlock = defineBlockOperation(
  import.meta.url,
  'assign',
  (context, block: Block<Mixture>) => move(codesOf(context, block).indices.slice()),
);

const momentsOfBlock = defineBlockOperation(
  import.meta.url,
  'moments',
  (context, block: Block<Mixture>) =>
    sumMoments(context, block.parameters.means, block.rows, codesOf(context, block)),
);

const shape = { ...fitShape, init: z.custom<Matrix>().optional() };

/**
 * Lloyd's k-means. `history` is the inertia.
 *
 * @example
 * const kmeans = await fitKMeans(descriptors, { k: 200, iterations: 20 });
 * const words = await kmeans.assign(descriptors);
 */
export async function fitKMeans(matrix: Matrix, options: KMeansOptions): Promise<KMeans> {
  const parsed = parseOptions(shape, options);
  const { k, init, seed } = parsed;
  const { job, lasting, rows } = await startFit(matrix, parsed);
  const start = await startingCentres(job, rows, k, seed, init);
  const { parameters, history, converged } = await fit(job, kMeans, mixtureAt(start), rows, parsed);
  const inertia = await new Accumulator(job, kMeans, parameters).over(rows, parameters);
  recycle(rows.data);

  const { means } = parameters;
  const { cols } = means;
  return {
    centres: copyMatrix(means),
    inertia,
    unused: unusedWords(parameters).length,
    history,
    converged,
    async assign(given, call) {
      const input = checkMatrix('the rows', given, { cols });
      const layout = { cost: k * cols, width: 1, Out: Int32Array };
      return mapRows(jobForCall(lasting, call), assignBlock, parameters, input, layout);
    },
    vlad: async (given, call) =>
      aggregate(
        jobForCall(lasting, call),
        'vlad',
        momentsOfBlock,
        parameters,
        checkMatrix('the rows', given, { cols }),
      ),
  };
}

// Divides rows among words by a short key: a row's leading principal components, and its position.
// So a word stands for some look in some area, and k-means decides how local that area is.

import type { Affine } from '../backend/backend.js';
import { type Matrix, rowOf, squaredLength, takeRows, zeros } from '../base/matrix.js';
import { Random } from '../base/random.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { sharedCopy, stackRows } from '../runtime/shared.js';
import { learnClusters } from './coder.js';
import { centresOf } from './codes.js';
import { learnProjection, project } from './projection.js';

/** A key is one SIMD vector. Its last two numbers are the position. */
export const KEY_LENGTH = 16;
const COMPONENTS = KEY_LENGTH - 2;

export interface Router {
  /** From a row to its key, without the position. The components' variances sum to 1. */
  projection: Affine;
  /** [words x KEY_LENGTH] */
  centres: Matrix;
}

export interface Partition {
  router: Router;
  /** The nearest word of each row. */
  words: Int32Array;
}

/** `positions` has an x and a y for each row. The result is scratch memory. */
export function keysOf(context: Context, projection: Affine, rows: Matrix, positions: Matrix) {
  const keys = project(context, projection, rows, 'keys');
  for (let row = 0; row < rows.rows; row++) {
    keys.data[row * KEY_LENGTH + COMPONENTS] = positions.data[2 * row];
    keys.data[row * KEY_LENGTH + COMPONENTS + 1] = positions.data[2 * row + 1];
  }
  return keys;
}

/** Rows that vary less than this are alike but for rounding, which must not be magnified. */
const MIN_DEVIATION = 1e-3;

const makeKeys = defineOperation(
  import.meta.url,
  'keys',
  (
    context,
    { principal, rows, positions }: { principal: Affine; rows: Matrix; positions: Matrix },
  ) => {
    const variance = squaredLength(project(context, principal, rows).data) / rows.rows;
    const scale = 1 / Math.max(Math.sqrt(variance), MIN_DEVIATION);
    const scaled = (values: Float32Array) => values.map((value) => scale * value);
    const projection = {
      weights: zeros(rows.cols, KEY_LENGTH),
      bias: new Float32Array(KEY_LENGTH),
    };
    projection.bias.set(scaled(principal.bias));
    for (let d = 0; d < rows.cols; d++)
      rowOf(projection.weights, d).set(scaled(rowOf(principal.weights, d)));
    const keys = keysOf(context, projection, rows, positions);
    return { projection, keys: { ...keys, data: sharedCopy(keys.data) } };
  },
);

const assign = defineOperation(
  import.meta.url,
  'assign',
  (context, { centres, keys }: { centres: Matrix; keys: Matrix }) => {
    const words = context.integers('words', keys.rows);
    context.backend.nearest(centresOf(context, centres, keys), keys, words);
    return sharedCopy(words);
  },
);

/** Principal components need no more rows than this. */
const PCA_ROWS = 8192;

/** `rows` and `positions` are in shared memory. */
export async function partitionRows(
  job: Job,
  rows: Matrix,
  positions: Matrix,
  count: number,
  seed: number,
): Promise<Partition> {
  const sample = await stackRows([takeRows(rows, new Random(seed).choose(PCA_ROWS, rows.rows))]);
  const principal = await learnProjection(job, sample, {
    dimensions: Math.min(COMPONENTS, rows.cols),
    whitening: 0,
    seed,
  });
  const { projection, keys } = await job.run(makeKeys, { principal, rows, positions });
  const { means: centres } = await learnClusters(job, keys, count, seed);
  return { router: { projection, centres }, words: await job.run(assign, { centres, keys }) };
}

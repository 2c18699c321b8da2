// A mixture of probabilistic PCA: each word is a Gaussian that is wide along a few axes of its own.
// Those axes absorb the ways in which its rows usually vary, such as a small shift of an edge, so a
// few hundred words tell a novel row better than a bank of every row does.
// native/core/subspaces.h has the formulas.

import { SUBSPACE_RANK, type Subspaces } from '../backend/backend.js';
import {
  asRow,
  copyMatrix,
  joinRows,
  type Matrix,
  range,
  sum,
  takeRows,
  zeros,
} from '../base/matrix.js';
import { Random } from '../base/random.js';
import type { Context } from '../runtime/context.js';
import { defineOperation } from '../runtime/operation.js';
import { scorerOf } from './codes.js';
import { scatterOf } from './gaussian.js';
import { project } from './projection.js';
import { keysOf, type Partition, type Router } from './routing.js';

export type SubspaceMixture = Router & Subspaces;

/** Writes each row's squared Mahalanobis distance for each dimension. It is near 1 for a usual row. */
export function writeDistances(
  context: Context,
  mixture: SubspaceMixture,
  rows: Matrix,
  positions: Matrix,
  out: Float32Array,
): void {
  const { backend } = context;
  const scorer = context.derived(mixture, () => backend.packAffine(scorerOf(mixture.centres)));
  backend.subspaceDistances(
    mixture,
    scorer,
    keysOf(context, mixture.projection, rows, positions),
    rows,
    out,
  );
}

/** Modified Gram-Schmidt on the rows, in place. */
function orthonormalise(axes: Matrix): Matrix {
  const { data, rows, cols } = axes;
  for (let own = 0; own < rows * cols; own += cols) {
    for (let other = 0; other <= own; other += cols) {
      let product = 0;
      for (let d = 0; d < cols; d++) product += data[own + d] * data[other + d];
      const share = other < own ? product : 1 - 1 / Math.sqrt(product);
      for (let d = 0; d < cols; d++) data[own + d] -= share * data[other + d];
    }
  }
  return axes;
}

/** Orthogonal iteration: the leading eigenvectors of a covariance, and the variance along each. */
function leadingAxes(context: Context, covariance: Matrix, start: Matrix, steps: number) {
  const map = { weights: covariance, bias: new Float32Array(covariance.cols) };
  const axes = copyMatrix(start);
  for (let step = 0; step < steps; step++) {
    axes.data.set(project(context, map, axes).data);
    orthonormalise(axes);
  }
  const stretched = project(context, map, axes).data;
  const variances = new Float64Array(axes.rows);
  for (let at = 0; at < stretched.length; at++)
    variances[Math.floor(at / axes.cols)] += stretched[at] * axes.data[at];
  return { axes, variances };
}

/** A word's axes start from those of all the words, and so need few steps. */
const STEPS = { pooled: 8, own: 3 };

/** A word's covariance also counts the pooled one, as this many rows for each dimension. */
const PRIOR_ROWS = 0.5;

/**
 * What is added to every variance of a word, as a share of its own mean variance and of the pooled
 * one. Without the second, a speck on a blank background would outweigh any flaw on the part.
 */
const RIDGE = { own: 0.05, pooled: 0.1 };

/** Keeps a covariance invertible if all the rows are identical. */
const MIN_VARIANCE = 1e-6;

const meanOfDiagonal = ({ data, rows }: Matrix) =>
  sum(range(rows).map((d) => data[d * (rows + 1)])) / rows;

function withRidge(covariance: Matrix, pooledVariance: number): Matrix {
  const ridge =
    RIDGE.own * meanOfDiagonal(covariance) + RIDGE.pooled * pooledVariance + MIN_VARIANCE;
  for (let d = 0; d < covariance.rows; d++) covariance.data[d * (covariance.rows + 1)] += ridge;
  return covariance;
}

/** The low-rank form of a covariance: the directions beyond its leading axes share one variance. */
function lowRankOf(context: Context, covariance: Matrix, start: Matrix) {
  const { axes, variances } = leadingAxes(context, covariance, start, STEPS.own);
  const { rows: rank, cols: dimensions } = axes;
  const rest = Math.max(
    (dimensions * meanOfDiagonal(covariance) - sum(variances)) / (dimensions - rank),
    MIN_VARIANCE,
  );
  const weights = zeros(dimensions, SUBSPACE_RANK);
  let logDeterminant = (dimensions - rank) * Math.log(rest);
  for (let axis = 0; axis < rank; axis++) {
    const variance = Math.max(variances[axis], rest);
    const scale = Math.sqrt(1 / rest - 1 / variance);
    for (let d = 0; d < dimensions; d++)
      weights.data[d * SUBSPACE_RANK + axis] = scale * axes.data[axis * dimensions + d];
    logDeterminant += Math.log(variance);
  }
  return { weights, precision: 1 / rest, logDeterminant };
}

interface Fitting {
  rows: Matrix;
  partition: Partition;
  /** The sample, such as an image, that each row is from. It is -1 for a row that is left out. */
  samples: Int32Array;
}

/** The rows of each word that several samples share. A word of one sample alone may be its flaw. */
function rowsOfWords({ partition, samples }: Fitting) {
  const used = range(samples.length).filter((row) => samples[row] >= 0);
  const words = [...Map.groupBy(used, (row) => partition.words[row])];
  const shared = words.filter(([, rows]) => rows.some((row) => samples[row] !== samples[rows[0]]));
  return shared.length > 0 ? shared : words;
}

export const fitSubspaces = defineOperation(
  import.meta.url,
  'subspaces',
  (context, fitting: Fitting): SubspaceMixture => {
    const { projection, centres } = fitting.partition.router;
    const { cols } = fitting.rows;
    const words = rowsOfWords(fitting).map(([word, rows]) => ({
      word,
      count: rows.length,
      ...scatterOf(context, fitting.rows, rows),
    }));

    const pooled = zeros(cols, cols);
    const total = sum(words.map(({ count }) => count));
    for (const { scatter } of words) {
      for (let at = 0; at < cols * cols; at++) pooled.data[at] += scatter.data[at] / total;
    }
    const pooledVariance = meanOfDiagonal(pooled);
    const random = new Random(0);
    const guess = zeros(Math.min(SUBSPACE_RANK, cols - 1), cols);
    for (let at = 0; at < guess.data.length; at++) guess.data[at] = random.normal();
    const start = leadingAxes(
      context,
      withRidge(copyMatrix(pooled), pooledVariance),
      guess,
      STEPS.pooled,
    ).axes;

    const prior = PRIOR_ROWS * cols;
    const fitted = words.map(({ scatter, count }) => {
      for (let at = 0; at < cols * cols; at++)
        scatter.data[at] = (scatter.data[at] + prior * pooled.data[at]) / (count + prior);
      return lowRankOf(context, withRidge(scatter, pooledVariance), start);
    });
    return {
      projection,
      centres: takeRows(
        centres,
        words.map(({ word }) => word),
      ),
      means: joinRows(words.map(({ mean }) => asRow(mean))),
      axes: joinRows(fitted.map(({ weights }) => weights)).data,
      precisions: Float32Array.from(fitted, ({ precision }) => precision),
      logDeterminants: Float32Array.from(fitted, ({ logDeterminant }) => logDeterminant),
    };
  },
);

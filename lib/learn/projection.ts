// The projection stage: principal components, found by subspace iteration. That needs only
// products with the rows, never the covariance matrix, so it serves rows of any width.

import type { Affine } from '../backend/backend.js';
import {
  addColumnSums,
  type Matrix,
  type Rows,
  range,
  rowOf,
  squaredLength,
  takeRows,
  toDense,
  transpose,
  zeros,
} from '../base/matrix.js';
import { Random } from '../base/random.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { defineLearner, fit } from './learner.js';

/** Applies an affine map. The result is the scratch memory called `name`. */
export function project(context: Context, affine: Affine, rows: Rows, name = 'projection'): Matrix {
  const packed = context.derived(affine, () => context.backend.packAffine(affine));
  const out = context.matrix(name, rows.rows, affine.weights.cols);
  context.backend.applyAffine(packed, rows, out);
  return out;
}

/** The pseudo-inverse of {@link project}: the minimum-norm input for each projected row. */
export function unproject(projection: Affine | undefined, rows: Matrix): Matrix {
  if (!projection) return rows;
  const axes = transpose(projection.weights);
  const inputs = zeros(rows.rows, axes.cols);
  // The axes are orthogonal, and need not have unit length.
  for (const axis of range(axes.rows)) {
    const direction = rowOf(axes, axis);
    const squares = squaredLength(direction) || 1;
    for (const row of range(rows.rows)) {
      const amount = (rowOf(rows, row)[axis] - projection.bias[axis]) / squares;
      for (let d = 0; d < axes.cols; d++) inputs.data[row * axes.cols + d] += amount * direction[d];
    }
  }
  return inputs;
}

export function multiply({ backend }: Context, left: Rows, right: Matrix): Matrix {
  const out = zeros(left.rows, right.cols);
  const packed = backend.packAffine({ weights: right, bias: new Float32Array(right.cols) });
  backend.applyAffine(packed, left, out);
  return out;
}

interface Subspace {
  centre: Float32Array;
  /** Orthonormal rows, in order of decreasing variance. */
  axes: Matrix;
  variances: Float32Array;
}

/** x -> (x - centre) axesᵀ */
export function affineOf(context: Context, centre: Float32Array, axes: Matrix): Affine {
  const weights = transpose(axes);
  const offset = multiply(context, { data: centre, rows: 1, cols: centre.length }, weights);
  return { weights, bias: offset.data.map((value) => -value) };
}

/** Roughly the multiply-adds of a kernel that take as long as one addition in JavaScript. */
const COST_PER_ADDITION = 50;

const meanRow = defineLearner<Float32Array>(import.meta.url, 'mean', {
  size: (centre) => centre.length,
  cost: (centre) => COST_PER_ADDITION * centre.length,
  accumulate(_context, _centre, rows, sums) {
    addColumnSums(rows, sums);
    return 0;
  },
  update: (_context, _centre, sums, rows) => Float32Array.from(sums, (total) => total / rows),
});

/** The mean of rows in shared memory. */
export async function learnMean(job: Job, rows: Rows): Promise<Float32Array> {
  const once = { iterations: 1, tolerance: 0 };
  return (await fit(job, meanRow, new Float32Array(rows.cols), rows, once)).parameters;
}

/** Axes with less than this share of the first one's variance are noise, and shrink to zero. */
const NEGLIGIBLE = 1e-4;

/** One step: multiply the axes by the covariance, then make them orthonormal again. */
const subspaceIteration = defineLearner<Subspace>(import.meta.url, 'PCA', {
  size: ({ axes }) => axes.rows * (axes.cols + 1),
  cost: ({ axes }) => 2 * axes.rows * axes.cols,
  accumulate(context, { centre, axes }, rows, sums) {
    const coordinates = project(context, affineOf(context, centre, axes), rows);
    sums.set(multiply(context, transpose(coordinates), toDense(rows)).data);
    addColumnSums(coordinates, sums.subarray(axes.rows * axes.cols));
    return 0;
  },
  async update(context, { centre, axes }, sums, rows) {
    const stretched = zeros(axes.rows, axes.cols);
    for (let axis = 0, at = 0; axis < axes.rows; axis++) {
      const total = sums[axes.rows * axes.cols + axis];
      for (let d = 0; d < axes.cols; d++, at++) {
        stretched.data[at] = (sums[at] - total * centre[d]) / rows;
      }
    }
    // The right singular vectors of `stretched`, from the eigenvectors of its small Gram matrix.
    const gram = multiply(context, stretched, transpose(stretched));
    const { EigenvalueDecomposition } = await import('ml-matrix');
    const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(
      range(gram.rows).map((row) => [...rowOf(gram, row)]),
      { assumeSymmetric: true },
    );
    const order = range(gram.rows).sort((a, b) => realEigenvalues[b] - realEigenvalues[a]);
    const variances = Float32Array.from(order, (axis) =>
      Math.sqrt(Math.max(realEigenvalues[axis], 0)),
    );
    const rotation = zeros(gram.rows, gram.rows);
    for (const [rank, axis] of order.entries()) {
      const length = Math.max(variances[rank], NEGLIGIBLE * variances[0], 1e-30);
      rowOf(rotation, rank).set(eigenvectorMatrix.getColumn(axis).map((value) => value / length));
    }
    return { centre, axes: multiply(context, rotation, stretched), variances };
  },
});

const randomSubspace = defineOperation(
  import.meta.url,
  'random subspace',
  (_, { centre, count, seed }: { centre: Float32Array; count: number; seed: number }): Subspace => {
    const random = new Random(seed);
    const axes = zeros(count, centre.length);
    for (let at = 0; at < axes.data.length; at++) axes.data[at] = random.next() - 0.5;
    return { centre, axes, variances: new Float32Array(count) };
  },
);

interface ProjectionOptions {
  dimensions: number;
  /** Each axis is divided by its standard deviation to this power: 0 is plain PCA and 1 whitens. */
  whitening: number;
  seed: number;
}

const leadingAxes = defineOperation(
  import.meta.url,
  'leading axes',
  (context, input: { subspace: Subspace } & ProjectionOptions): Affine => {
    const { centre, axes, variances } = input.subspace;
    const kept = takeRows(axes, range(input.dimensions));
    for (let axis = 0; axis < kept.rows; axis++) {
      const share = Math.max(variances[axis] / variances[0] || 0, NEGLIGIBLE);
      const scale = share ** (-input.whitening / 2);
      rowOf(kept, axis).set(rowOf(kept, axis).map((value) => value * scale));
    }
    return affineOf(context, centre, kept);
  },
);

/** Oversampling, as in randomised SVD: extra axes make the last wanted ones converge too. */
const SPARE_AXES = 16;
/** The power iterations. Each is one pass over the rows. */
const STEPS = 6;

/** `rows` is in shared memory, and at least as wide as `dimensions`. */
export async function learnProjection(job: Job, rows: Rows, options: ProjectionOptions) {
  const centre = await learnMean(job, rows);
  const count = Math.min(options.dimensions + SPARE_AXES, rows.cols);
  const start = await job.run(randomSubspace, { centre, count, seed: options.seed });
  const steps = { iterations: STEPS, tolerance: 0 };
  const { parameters } = await fit(job, subspaceIteration, start, rows, steps);
  return job.run(leadingAxes, { ...options, subspace: parameters });
}

// The latent classifier (eqs. 4 and 5): a linear regression on Gaussians of a cloud's distances to
// positive and negative anchors, fitted by ridge least squares.

import { type Matrix, range, rowOf, sum, takeRows, transpose, zeros } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { type Shared, sharing, unpack } from '../runtime/shared.js';
import { defineTask, move } from '../runtime/task.js';
import { multiply } from '../stages/projection.js';
import { type CloudGeometry, cloudsIn, type Members } from './scenes.js';
import {
  type Anchors,
  anchorsEach,
  assignModels,
  type Clouds,
  type Objective,
  searchAll,
  searchOwn,
} from './search.js';

/**
 * The paper's 'mixture' gives each model a regression on its own 2 M anchors. 'joint' has one
 * regression on the anchors of all the models, so that a cloud is judged by all that it resembles.
 */
export const REGRESSIONS = ['joint', 'mixture'] as const;
export type RegressionKind = (typeof REGRESSIONS)[number];

export interface Basis {
  regression: RegressionKind;
  objective: Objective;
  positive: Anchors;
  negative: Anchors;
  /** 2 s² of eq. 5. */
  width: number;
}

/** Each root's Φ followed by a 1, and which regression it belongs to. Scratch memory. */
export function basisOf(
  context: Context,
  clouds: Clouds,
  basis: Basis,
): { values: Matrix; groups?: Int32Array } {
  const { positive, negative } = basis;
  const each = anchorsEach(positive);
  const all = searchAll(context, clouds, positive, 'positive distances');
  const groups =
    basis.regression === 'mixture' ? assignModels(all, each, basis.objective) : undefined;
  const others = groups
    ? searchOwn(context, clouds, negative, groups).distances
    : searchAll(context, clouds, negative, 'negative distances');

  const { cols } = others;
  const values = context.matrix('basis', all.rows, 2 * cols + 1);
  for (let root = 0; root < all.rows; root++) {
    const start = root * all.cols + (groups ? groups[root] * each : 0);
    values.data.set(all.data.subarray(start, start + cols), root * values.cols);
    values.data.set(rowOf(others, root), root * values.cols + cols);
    values.data[root * values.cols + 2 * cols] = 0;
  }
  context.backend.exponentiate(values.data, -1 / basis.width);
  return { values, groups };
}

/** c(F) of eq. 4, for every root. `weights` has a row for each regression. */
export function regress(
  context: Context,
  clouds: Clouds,
  basis: Basis,
  weights: Matrix,
): Float32Array {
  const { values, groups } = basisOf(context, clouds, basis);
  const scores = new Float32Array(values.rows);
  for (let root = 0, at = 0; root < values.rows; root++) {
    const start = groups ? groups[root] * weights.cols : 0;
    let score = 0;
    for (let col = 0; col < weights.cols; col++)
      score += weights.data[start + col] * values.data[at++];
    scores[root] = score;
  }
  return scores;
}

/** Roots with the value that the regression should give each. */
export interface Targets extends Members {
  targets: Float32Array;
}

/** Φ is near this at a typical distance. Taking it off keeps the float32 sums well conditioned. */
const centreFor = (values: Matrix) =>
  rowOf(values, 0).map((_, col) => (col === values.cols - 1 ? 0 : Math.exp(-1)));

/** For each regression, the Gram matrix of [Φ - centre, 1, target]. */
const gatherProducts = defineTask(
  import.meta.url,
  'products',
  (context, input: { images: Targets[]; basis: Shared<Basis>; geometry: CloudGeometry }) => {
    const basis = unpack(input.basis);
    const grams = new Map<number, Matrix>();
    for (const { scene, roots, targets } of input.images) {
      const { values, groups } = basisOf(context, cloudsIn(scene, input.geometry), basis);
      const centre = centreFor(values);
      const members = new Map<number, number[]>();
      for (const [index, root] of roots.entries()) {
        const group = groups ? groups[root] : 0;
        members.get(group)?.push(index) ?? members.set(group, [index]);
      }
      for (const [group, indices] of members) {
        const rows = zeros(indices.length, values.cols + 1);
        for (const [row, index] of indices.entries()) {
          const start = roots[index] * values.cols;
          for (let col = 0; col < values.cols; col++)
            rows.data[row * rows.cols + col] = values.data[start + col] - centre[col];
          rows.data[(row + 1) * rows.cols - 1] = targets[index];
        }
        const gram = multiply(context, transpose(rows), rows);
        const total = grams.get(group)?.data;
        if (total) for (let at = 0; at < total.length; at++) total[at] += gram.data[at];
        else grams.set(group, gram);
      }
    }
    return [...grams].map(([group, { data }]) => ({ group, gram: move(data) }));
  },
);

const solveRidge = defineTask(
  import.meta.url,
  'ridge',
  async (_, { grams, size, ridge }: { grams: Float64Array[]; size: number; ridge: number }) => {
    const { CholeskyDecomposition, Matrix: Dense } = await import('ml-matrix');
    const weights = zeros(grams.length, size);
    const centre = centreFor(weights);
    const at = (gram: Float64Array, row: number, col: number) =>
      gram[Math.max(row, col) * (size + 1) + Math.min(row, col)];
    const last = size - 1;
    const count = sum(grams.map((gram) => at(gram, last, last)));
    const meanTarget = sum(grams.map((gram) => at(gram, last, size))) / count;
    for (const [group, gram] of grams.entries()) {
      // The ridge is a share of the scatter of Φ about its mean. The constant is pulled, by one
      // row's worth, to the mean of all targets, which is what a regression with no rows gives.
      const rows = at(gram, last, last);
      const scatter = sum(
        range(last).map((col) => at(gram, col, col) - at(gram, col, last) ** 2 / (rows || 1)),
      );
      const penalty = (ridge * scatter) / (rows || 1) + 1e-6 * (rows + 1);
      const normal = range(size).map((row) =>
        range(size).map((col) => at(gram, row, col) + (row !== col ? 0 : row < last ? penalty : 1)),
      );
      const wanted = range(size).map(
        (row) => at(gram, row, size) + (row === last ? meanTarget : 0),
      );
      const solution = new CholeskyDecomposition(normal)
        .solve(Dense.columnVector(wanted))
        .getColumn(0);
      solution[last] -= sum(solution.map((weight, col) => weight * centre[col]));
      rowOf(weights, group).set(solution);
    }
    return weights;
  },
);

const IMAGES_A_TASK = 2;

export async function fitRegression(
  job: Job,
  images: Targets[],
  basis: Basis,
  geometry: CloudGeometry,
  ridge: number,
) {
  const models = basis.positive.roots.rows;
  const groups = basis.regression === 'mixture' ? models : 1;
  const size = (2 * models * anchorsEach(basis.positive)) / groups + 1;
  const grams = range(groups).map(() => new Float64Array((size + 1) ** 2));
  await sharing(basis, async (shared) => {
    const inputs = range(Math.ceil(images.length / IMAGES_A_TASK)).map((task) => {
      return {
        images: images.slice(task * IMAGES_A_TASK, (task + 1) * IMAGES_A_TASK),
        basis: shared,
        geometry,
      };
    });
    for await (const parts of job.map(gatherProducts, inputs)) {
      for (const { group, gram } of parts)
        for (let at = 0; at < gram.length; at++) grams[group][at] += gram[at];
    }
  });
  return job.run(solveRidge, { grams, size, ridge });
}

/** The mean of d² from some clouds to the anchors that their regression sees. */
export const meanDistance = defineTask(
  import.meta.url,
  'mean distance',
  (context, input: Members & { basis: Shared<Basis>; geometry: CloudGeometry }) => {
    const { positive, regression, objective } = unpack(input.basis);
    const all = takeRows(
      searchAll(context, cloudsIn(input.scene, input.geometry), positive, 'distances'),
      input.roots,
    );
    if (regression === 'joint') return sum(all.data) / all.data.length;
    const each = anchorsEach(positive);
    const own = Array.from(assignModels(all, each, objective), (model, root) =>
      sum(rowOf(all, root).subarray(model * each, (model + 1) * each)),
    );
    return sum(own) / (each * all.rows);
  },
);

// Fits the weights of eq. 4 by ridge least squares, to 1 on the class and 0 elsewhere.

import {
  type Matrix,
  range,
  rowOf,
  sliceRows,
  sum,
  takeRows,
  transpose,
  zeros,
} from '../../base/matrix.js';
import { multiply } from '../../learn/projection.js';
import type { Context } from '../../runtime/context.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation, move } from '../../runtime/operation.js';
import { type Shared, sharedDoubles, sharing, unpack } from '../../runtime/shared.js';
import { type Basis, measureBasis, type Regression, shapeOf } from './basis.js';
import { type CloudGeometry, cloudsIn, rootsOf, type Split } from './scenes.js';
import type { CloudSettings } from './settings.js';

interface Batch {
  splits: Split[];
  basis: Shared<Basis>;
  geometry: CloudGeometry;
}

/** A row for each labelled root of a batch. */
function measureBatch(context: Context, { splits, geometry, ...batch }: Batch) {
  const basis = unpack(batch.basis);
  const count = sum(splits.map(({ positives, negatives }) => positives.length + negatives.length));
  const distances = context.matrix('basis', count, shapeOf(basis).anchors);
  const groups = new Int32Array(count);
  const targets = new Uint8Array(count);
  let first = 0;
  for (const split of splits) {
    const { scene, positives } = split;
    const roots = rootsOf(split);
    const out = sliceRows(distances, first, first + roots.length);
    groups.set(measureBasis(context, cloudsIn(scene, geometry), basis, roots, out), first);
    targets.fill(1, first, first + positives.length);
    first += roots.length;
  }
  return { distances, groups, targets };
}

const meanDistance = defineOperation(import.meta.url, 'mean distance', (context, batch: Batch) => {
  const { data } = measureBatch(context, batch).distances;
  return sum(data) / data.length;
});

/** For each regression that the batch reaches, the Gram matrix of [Φ - centre, 1, target]. */
const gatherProducts = defineOperation(
  import.meta.url,
  'products',
  (context, { width, centre, ...batch }: Batch & { width: number; centre: number }) => {
    const { distances: values, groups, targets } = measureBatch(context, batch);
    context.backend.exponentiate(values, -1 / width);
    const all = context.matrix('regression rows', values.rows, values.cols + 2);
    for (let row = 0; row < all.rows; row++) {
      const [from, to] = [rowOf(values, row), rowOf(all, row)];
      for (let col = 0; col < from.length; col++) to[col] = from[col] - centre;
      to.set([1, targets[row]], from.length);
    }
    const members = Map.groupBy(groups.keys(), (row) => groups[row]);
    return Array.from(members, ([group, own]) => {
      const rows = own.length === all.rows ? all : takeRows(all, own);
      return { group, gram: move(multiply(context, transpose(rows), rows).data) };
    });
  },
);

interface Products {
  /** [regressions x (anchors + 2)²] */
  grams: Float64Array;
  anchors: number;
  centre: number;
  ridge: number;
}

/**
 * The minimum penalty, as a fraction of a column's sum of squares. It covers float32's error there.
 */
const MIN_PENALTY = 1e-5;

const solveRidge = defineOperation(
  import.meta.url,
  'ridge',
  async (_, { grams, anchors, centre, ridge }: Products): Promise<Matrix> => {
    const { CholeskyDecomposition, Matrix: Dense } = await import('ml-matrix');
    const [constant, target, side] = [anchors, anchors + 1, anchors + 2];
    const weights = zeros(grams.length / side ** 2, anchors + 1);
    const at = (group: number, row: number, col: number) =>
      grams[(group * side + Math.max(row, col)) * side + Math.min(row, col)];
    const total = (col: number) => sum(range(weights.rows).map((one) => at(one, constant, col)));
    const meanTarget = total(target) / total(constant);

    for (let group = 0; group < weights.rows; group++) {
      const rows = at(group, constant, constant) || 1;
      const squares = sum(range(anchors).map((col) => at(group, col, col)));
      const means = sum(range(anchors).map((col) => at(group, col, constant) ** 2 / rows));
      const normal = new Dense(anchors + 1, anchors + 1);
      normal.apply((row, col) => normal.set(row, col, at(group, row, col)));
      const wanted = range(anchors + 1).map((row) => at(group, row, target));
      // A pseudo-row with the mean target, so that a regression with no rows predicts that mean.
      normal.set(constant, constant, normal.get(constant, constant) + 1);
      wanted[constant] += meanTarget;

      const factorise = (penalty: number): InstanceType<typeof CholeskyDecomposition> => {
        for (const col of range(anchors)) normal.set(col, col, at(group, col, col) + penalty);
        const factors = new CholeskyDecomposition(normal);
        return factors.isPositiveDefinite() || !(penalty > 0) ? factors : factorise(10 * penalty);
      };
      const minPenalty = (MIN_PENALTY * (squares || 1)) / anchors;
      const solution = factorise(Math.max((ridge * (squares - means)) / rows, minPenalty))
        .solve(Dense.columnVector(wanted))
        .getColumn(0);
      solution[constant] -= centre * sum(solution.slice(0, anchors));
      rowOf(weights, group).set(solution);
    }
    return weights;
  },
);

/** Each batch returns whole Gram matrices, so it takes several scenes to be worth the copy. */
const SCENES_PER_BATCH = 8;

export async function fitRegression(
  job: Job,
  given: Split[],
  basis: Basis,
  geometry: CloudGeometry,
  { basisWidth, ridge }: Pick<CloudSettings, 'basisWidth' | 'ridge'>,
): Promise<Regression> {
  const splits = given.filter(
    ({ positives, negatives }) => positives.length + negatives.length > 0,
  );
  const { groups, anchors } = shapeOf(basis);
  const grams = sharedDoubles(groups * (anchors + 2) ** 2);
  // The value of Φ at the mean distance. Subtracting it keeps the float32 sums well conditioned.
  const centre = Math.exp(-1 / basisWidth);
  return sharing(basis, async (shared) => {
    // Batches interleave the scenes, so the first is a fair sample from which to estimate the
    // width.
    const count = Math.ceil(splits.length / SCENES_PER_BATCH);
    const batches = range(count).map((batch) => ({
      splits: splits.filter((_, index) => index % count === batch),
      basis: shared,
      geometry,
    }));
    const width = basisWidth * ((await job.run(meanDistance, batches[0])) || 1);
    const inputs = batches.map((batch) => ({ ...batch, width, centre }));
    for await (const products of job.map(gatherProducts, inputs)) {
      for (const { group, gram } of products) {
        const start = group * gram.length;
        for (let at = 0; at < gram.length; at++) grams[start + at] += gram[at];
      }
    }
    return { width, weights: await job.run(solveRidge, { grams, anchors, centre, ridge }) };
  });
}

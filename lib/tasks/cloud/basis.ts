// The latent classifier (eqs. 4 and 5): a linear function of Gaussians of a cloud's distances to
// positive and negative anchors.

import { type Anchors, anchorsEach, type Clouds } from '../../backend/backend.js';
import { type Matrix, rowOf } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';
import { assignModels, type Objective, searchAll, searchOwn } from './search.js';

/**
 * The paper's 'mixture' gives each model a regression on its own 2 M anchors. 'joint' has one
 * regression on the anchors of all the models, so that every similar anchor adds to a cloud's
 * score.
 */
export const REGRESSIONS = ['joint', 'mixture'] as const;
type RegressionKind = (typeof REGRESSIONS)[number];

export interface Basis {
  regression: RegressionKind;
  objective: Objective;
  positive: Anchors;
  negative: Anchors;
}

export interface Regression {
  /** 2 s² of eq. 5. */
  width: number;
  /** W of eq. 4: a row for each regression, with the constant last. */
  weights: Matrix;
}

/** How many regressions there are, and how many anchors each one sees. */
export function shapeOf({ regression, positive }: Basis) {
  const models = positive.roots.rows;
  const groups = regression === 'mixture' ? models : 1;
  return { groups, anchors: (2 * models * anchorsEach(positive)) / groups };
}

/** Writes each root's d² to the anchors of its regression, and returns which regression that is. */
export function measureBasis(
  context: Context,
  clouds: Clouds,
  basis: Basis,
  roots: Int32Array,
  out: Matrix,
): Int32Array {
  const half = out.cols / 2;
  const isJoint = basis.regression === 'joint';
  const positive = searchAll(context, clouds, basis.positive);
  const models = isJoint
    ? new Int32Array(roots.length)
    : assignModels(positive, roots, half, basis.objective);
  const negative = isJoint
    ? searchAll(context, clouds, basis.negative, 'negative distances')
    : searchOwn(context, clouds, basis.negative, { roots, models }).distances;
  for (const [row, root] of roots.entries()) {
    const start = root * positive.cols + models[row] * half;
    out.data.set(positive.data.subarray(start, start + half), row * out.cols);
    out.data.set(rowOf(negative, isJoint ? root : row), row * out.cols + half);
  }
  return models;
}

/** c(F) of eq. 4, for some roots. */
export function regress(
  context: Context,
  clouds: Clouds,
  classifier: Basis & Regression,
  roots: Int32Array,
): Float32Array {
  const { data: weights, cols: size } = classifier.weights;
  const values = context.matrix('basis', roots.length, size - 1);
  const groups = measureBasis(context, clouds, classifier, roots, values);
  context.backend.exponentiate(values, -1 / classifier.width);
  const { data, cols } = values;
  return Float32Array.from(groups, (group, row) => {
    let score = weights[group * size + cols];
    for (let col = 0; col < cols; col++)
      score += weights[group * size + col] * data[row * cols + col];
    return score;
  });
}

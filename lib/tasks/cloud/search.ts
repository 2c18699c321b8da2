// Fits clouds to anchors (eq. 2), and assigns them to models (eq. 6).

import { type Anchors, type Assignment, anchorsEach, type Clouds } from '../../backend/backend.js';
import { type Matrix, zeros } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';

/** d(f*, z)² for every root and anchor: [roots x K M], in the scratch memory called `name`. */
export function searchAll(
  context: Context,
  clouds: Clouds,
  anchors: Anchors,
  name = 'cloud distances',
): Matrix {
  const count = anchors.roots.rows * anchorsEach(anchors);
  const distances = context.matrix(name, clouds.nodes.rows, count);
  context.backend.searchClouds(clouds, anchors, { distances });
  return distances;
}

/** The same for some roots and their own models only, with the chosen parts: [roots x M]. */
export function searchOwn(
  { backend }: Context,
  clouds: Clouds,
  anchors: Anchors,
  assignment: Assignment,
) {
  const distances = zeros(assignment.roots.length, anchorsEach(anchors));
  const choices = clouds.parts.map(() => new Int32Array(distances.data.length));
  backend.scanClouds(clouds, anchors, assignment, { distances, choices });
  return { distances, choices };
}

/**
 * How a cloud's cost under a model follows from its distances to the model's anchors. The paper's
 * 'sum' (eqs. 6 and 7) fits every anchor to every cloud, so a model's anchors drift together.
 * With 'nearest' only the best anchor counts, and they specialise.
 */
export const OBJECTIVES = ['nearest', 'sum'] as const;
export type Objective = (typeof OBJECTIVES)[number];

/** The index of the smallest of `count` distances from `start`. Ties go to the first. */
export function nearestAmong(distances: Float32Array, start: number, count: number): number {
  let nearest = start;
  for (let at = start + 1; at < start + count; at++) {
    if (distances[at] < distances[nearest]) nearest = at;
  }
  return nearest;
}

/** Each root's cheapest model, from {@link searchAll}'s distances. */
export function assignModels(
  { data, cols }: Matrix,
  roots: Int32Array,
  each: number,
  objective: Objective,
): Int32Array {
  if (objective === 'nearest') {
    return roots.map((root) => Math.floor((nearestAmong(data, root * cols, cols) % cols) / each));
  }
  const costs = new Float32Array(cols / each);
  return roots.map((root) => {
    for (let model = 0, at = root * cols; model < costs.length; model++) {
      let cost = 0;
      for (let member = 0; member < each; member++) cost += data[at++];
      costs[model] = cost;
    }
    return nearestAmong(costs, 0, costs.length);
  });
}

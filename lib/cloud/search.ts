// Fits cloud features to anchors (eq. 2), part by part.

import type { Candidates, Matches } from '../backend/backend.js';
import type { Matrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { centresOf } from '../stages/codes.js';
import { listsOf, rootsOnly } from './graph.js';

/** The clouds of one image: each node's descriptor φ, and the candidates of each latent part. */
export interface Clouds {
  nodes: Matrix;
  parts: Candidates[];
}

/** K models of M anchors z each. A model's anchors share their root. */
export interface Anchors {
  /** [K x dimensions] */
  roots: Matrix;
  /** For each latent part, [K M x dimensions]. */
  parts: Matrix[];
}

/** M. Without parts, a model's anchors are all one. */
export const anchorsEach = ({ roots, parts }: Anchors) => (parts[0] ?? roots).rows / roots.rows;

/** The roots of n nodes, which are many times the same. */
const ownRoots = (context: Context, clouds: Clouds) =>
  context.derived(clouds, () => rootsOnly(clouds.nodes.rows));

export function searchPart(
  context: Context,
  anchors: Matrix,
  nodes: Matrix,
  candidates: Candidates,
  out: Matches,
): void {
  const codebook = context.derived(anchors, () => centresOf(context, anchors, nodes));
  context.backend.searchPart(codebook, nodes, candidates, out);
}

/** d(f*, z)² for every root and anchor: [roots x K M], in the scratch memory called `name`. */
export function searchAll(
  context: Context,
  clouds: Clouds,
  anchors: Anchors,
  name: string,
): Matrix {
  const { nodes } = clouds;
  const each = anchorsEach(anchors);
  const ofRoots = context.matrix('root distances', nodes.rows, anchors.roots.rows);
  ofRoots.data.fill(0);
  searchPart(context, anchors.roots, nodes, ownRoots(context, clouds), { distances: ofRoots });

  const distances = context.matrix(name, nodes.rows, ofRoots.cols * each);
  for (let pair = 0, at = 0; pair < ofRoots.data.length; pair++) {
    for (let member = 0; member < each; member++) distances.data[at++] = ofRoots.data[pair];
  }
  for (const [part, candidates] of clouds.parts.entries()) {
    searchPart(context, anchors.parts[part], nodes, candidates, { distances });
  }
  return distances;
}

/**
 * The same for each root's own model only, which is -1 to pass a root over: [roots x M]. `choices`
 * holds, for each part, the node that filled it, or -1.
 */
export function searchOwn(context: Context, clouds: Clouds, anchors: Anchors, models: Int32Array) {
  const { backend } = context;
  const { nodes } = clouds;
  const each = anchorsEach(anchors);
  const ofRoots = { data: new Float32Array(nodes.rows), rows: nodes.rows, cols: 1 };
  backend.scanPart(anchors.roots, models, nodes, ownRoots(context, clouds), { distances: ofRoots });

  const data = new Float32Array(nodes.rows * each);
  for (let at = 0; at < data.length; at++) data[at] = ofRoots.data[Math.floor(at / each)];
  const distances = { data, rows: nodes.rows, cols: each };
  const choices = clouds.parts.map((candidates, part) => {
    const out = { distances, choices: new Int32Array(data.length) };
    backend.scanPart(
      anchors.parts[part],
      models,
      nodes,
      context.derived(candidates, () => listsOf(candidates)),
      out,
    );
    return out.choices;
  });
  return { distances, choices };
}

/**
 * How a cloud's cost under a model follows from its distances to the model's anchors. The paper's
 * 'sum' (eqs. 6 and 7) fits every anchor to every cloud, so a model's anchors drift together.
 * With 'nearest' only the best anchor counts, and they specialise.
 */
export const OBJECTIVES = ['nearest', 'sum'] as const;
export type Objective = (typeof OBJECTIVES)[number];

export function costOf(
  distances: Float32Array,
  start: number,
  each: number,
  objective: Objective,
): number {
  let cost = distances[start];
  for (let at = start + 1; at < start + each; at++) {
    cost = objective === 'sum' ? cost + distances[at] : Math.min(cost, distances[at]);
  }
  return cost;
}

/** Each root's cheapest model (eq. 6), from {@link searchAll}'s distances. */
export function assignModels(
  { data, rows, cols }: Matrix,
  each: number,
  objective: Objective,
): Int32Array {
  const models = new Int32Array(rows);
  for (let root = 0; root < rows; root++) {
    let least = Number.POSITIVE_INFINITY;
    for (let model = 0; model < cols / each; model++) {
      const cost = costOf(data, root * cols + model * each, each, objective);
      if (cost >= least) continue;
      least = cost;
      models[root] = model;
    }
  }
  return models;
}

// An image's nodes, as training keeps them.

import type { Clouds } from '../../backend/backend.js';
import { type Matrix, sum } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import { type Descriptor, gridsOf } from '../../features/descriptors/descriptor.js';
import { type Architecture, partsOf } from '../../features/neighbour-graph.js';
import type { Nodes } from '../../features/nodes.js';
import type { Size } from '../../images/pixels.js';

export interface Scene {
  /** The working image's size, from which any thread can lay the grids out again. */
  size: Size;
  /** In shared memory. */
  nodes: Matrix;
}

/** How an image's nodes are joined into clouds. */
export interface CloudShape {
  architecture: Architecture;
  radius: number;
}

export interface CloudGeometry extends CloudShape {
  descriptor: Descriptor;
}

export function cloudsOf(
  { grids, values }: Nodes<Matrix>,
  { descriptor, architecture, radius }: CloudGeometry,
): Clouds {
  const graph = { radius, stride: descriptor.stride };
  return { nodes: values, parts: partsOf(grids, architecture, graph) };
}

export function cloudsIn({ size, nodes }: Scene, geometry: CloudGeometry): Clouds {
  return cloudsOf({ grids: gridsOf(geometry.descriptor, size), values: nodes }, geometry);
}

/** Some roots of a scene. */
export interface Members {
  scene: Scene;
  roots: Int32Array;
}

/** A scene, and which of its nodes are of one class and which are not. Void nodes are neither. */
export interface Split {
  scene: Scene;
  positives: Int32Array;
  negatives: Int32Array;
}

const SIDES = ['positives', 'negatives'] as const;
type Side = (typeof SIDES)[number];

/** The positives, and then the negatives. */
export const rootsOf = ({ positives, negatives }: Split) =>
  Int32Array.from([...positives, ...negatives]);

export const countOf = (splits: Split[], side: Side) => sum(splits.map((one) => one[side].length));

export const hasBothSides = (splits: Split[]) => SIDES.every((side) => countOf(splits, side) > 0);

export const membersOf = (splits: Split[], side: Side): Members[] =>
  splits
    .map((split) => ({ scene: split.scene, roots: split[side] }))
    .filter(({ roots }) => roots.length > 0);

/** Subsamples the positives and the negatives uniformly, to about `max` of each. */
export function thinned(splits: Split[], max: number, seed: number): Split[] {
  const random = new Random(seed);
  const [ofPositives, ofNegatives] = SIDES.map((side) => max / countOf(splits, side));
  return splits.map(({ scene, positives, negatives }) => ({
    scene,
    positives: positives.filter(() => random.next() < ofPositives),
    negatives: negatives.filter(() => random.next() < ofNegatives),
  }));
}

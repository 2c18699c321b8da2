// An image's nodes, as training keeps them.

import type { Size } from '../images/pixels.js';
import type { Matrix } from '../maths/matrix.js';
import { type Descriptor, patchOf } from '../stages/descriptor.js';
import type { Nodes } from '../stages/nodes.js';
import { pyramidOf } from '../stages/pyramid.js';
import { type Architecture, rectanglesFor } from './graph.js';
import type { Clouds } from './search.js';

export interface Scene {
  /** The working image's size, from which any thread can lay the grids out again. */
  size: Size;
  /** In shared memory. */
  nodes: Matrix;
}

/** What makes clouds of an image's nodes. */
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
  return { nodes: values, parts: architecture.map((part) => rectanglesFor(grids, part, graph)) };
}

export function cloudsIn({ size, nodes }: Scene, geometry: CloudGeometry): Clouds {
  const { grids } = pyramidOf(size, patchOf(geometry.descriptor), geometry.descriptor);
  return cloudsOf({ grids, values: nodes }, geometry);
}

/** Some roots of a scene. */
export interface Members {
  scene: Scene;
  roots: Int32Array;
}

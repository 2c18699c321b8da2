// What comes before a level's coder: any projection, and the nodes' coordinates.

import type { Affine } from '../../backend/backend.js';
import { rowOf, zeros } from '../../base/matrix.js';
import { project } from '../../learn/projection.js';
import type { Context } from '../../runtime/context.js';
import { centreOf, type Nodes } from '../nodes.js';

/** A node's x, y and scale. On symmetric axes, x is its distance from the centre, and y is 0. */
export const COORDINATES = 3;

export interface Preprocessing {
  /** With coordinates, its last columns are zero, and make room for them. */
  projection?: Affine;
  /** The weight of the appended coordinates: x and y run from 0 to this. Zero appends none. */
  coordinates: number;
}

export function withRoomForCoordinates({ weights, bias }: Affine): Affine {
  const wider = zeros(weights.rows, weights.cols + COORDINATES);
  for (let row = 0; row < weights.rows; row++) rowOf(wider, row).set(rowOf(weights, row));
  return { weights: wider, bias: Float32Array.of(...bias, ...new Float32Array(COORDINATES)) };
}

/** In the scale coordinate, one pyramid layer equals this fraction of the image's side. */
const LAYER_STEP = 0.1;

/** The result is scratch memory. */
export function projectNodes(
  context: Context,
  { projection, coordinates }: Preprocessing,
  input: Nodes,
): Nodes {
  const { grids } = input;
  if (!projection) return { grids, values: input.values };
  const values = project(context, projection, input.values);
  for (const { first, layer, x, y } of coordinates > 0 ? grids : []) {
    let at = (first + 1) * values.cols - COORDINATES;
    for (let row = 0; row < y.count; row++) {
      for (let column = 0; column < x.count; column++, at += values.cols) {
        const across = (coordinates * centreOf(x, column)) / x.limit;
        const down = (coordinates * centreOf(y, row)) / y.limit;
        const middle = coordinates / 2;
        values.data[at] = x.isSymmetric
          ? 2 * Math.sqrt((across - middle) ** 2 + (down - middle) ** 2)
          : across;
        values.data[at + 1] = x.isSymmetric ? 0 : down;
        values.data[at + 2] = coordinates * layer * LAYER_STEP;
      }
    }
  }
  return { grids, values };
}

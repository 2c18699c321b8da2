// What the stages of a level pass to each other: a row for each node of a pyramid of grids.

import { type Matrix, type Rows, zeros } from '../maths/matrix.js';

/** Evenly spaced centres along one side of the working image, in its pixels. */
export interface Axis {
  count: number;
  /** The first centre. Pixel i spans i to i + 1. */
  start: number;
  step: number;
  /** The side of a patch on this layer. */
  patch: number;
}

/** The nodes of one pyramid layer, stored row after row. */
export interface Grid {
  /** 0 is the finest. */
  layer: number;
  /** The index of the grid's first node. */
  first: number;
  x: Axis;
  y: Axis;
}

export interface Nodes<T extends Rows = Rows> {
  /** From fine to coarse. */
  grids: readonly Grid[];
  values: T;
}

export const centreOf = ({ start, step }: Axis, index: number) => start + index * step;

export function countNodes(grids: readonly Grid[]): number {
  const last = grids[grids.length - 1];
  return last.first + last.x.count * last.y.count;
}

/** Numbers the nodes of grids that are stored one after another. */
export function numberNodes(grids: readonly Omit<Grid, 'first'>[]): Grid[] {
  let next = 0;
  return grids.map(({ layer, x, y }) => {
    const first = next;
    next += x.count * y.count;
    return { layer, first, x, y };
  });
}

/** For each node: the x and y of its centre, the side of its layer's patches, and its layer. */
export function framesOf(grids: readonly Grid[]): Matrix {
  const frames = zeros(countNodes(grids), 4);
  let at = 0;
  for (const { layer, x, y } of grids) {
    for (let row = 0; row < y.count; row++) {
      for (let column = 0; column < x.count; column++) {
        frames.data[at++] = centreOf(x, column);
        frames.data[at++] = centreOf(y, row);
        frames.data[at++] = (x.patch + y.patch) / 2;
        frames.data[at++] = layer;
      }
    }
  }
  return frames;
}

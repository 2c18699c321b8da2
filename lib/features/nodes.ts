// What the stages of a level pass to each other: a row for each node of a pyramid of grids.

import { memoised } from '../base/collections.js';
import { clamp, type Matrix, type Rows, zeros } from '../base/matrix.js';

/** Evenly spaced centres along one side of the working image, in its pixels. */
export interface Axis {
  count: number;
  /** The first centre. Pixel i spans i to i + 1. */
  start: number;
  step: number;
  /** The image's side. */
  limit: number;
  /** Where each node's support begins and ends: the pixels that its features are made of. */
  from: Float64Array;
  to: Float64Array;
  /** Whether what is pooled along it must be the same in both directions. */
  isSymmetric?: boolean;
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
  /** How far each node is from blank, from 0 to 1. If absent, it is its row's squared length. */
  strengths?: Float32Array;
}

export const centreOf = ({ start, step }: Axis, index: number) => start + index * step;

/** An axis whose nodes each span `side` pixels about their centre, within 0 to `limit`. */
export function evenAxis(
  count: number,
  start: number,
  step: number,
  side: number,
  limit: number,
): Axis {
  const from = new Float64Array(count);
  const to = new Float64Array(count);
  for (let index = 0; index < count; index++) {
    from[index] = Math.max(start + index * step - side / 2, 0);
    to[index] = Math.min(start + index * step + side / 2, limit);
  }
  return { count, start, step, limit, from, to };
}

/** Positions are computed in floating point. Two that are within this many steps coincide. */
const SLACK = 1e-6;

/** The first node that is centred after `position` or, if `isInclusive`, at it. */
export const nodeAt = ({ start, step, count }: Axis, position: number, isInclusive = true) =>
  clamp(Math.ceil((position - start) / step + (isInclusive ? -SLACK : SLACK)), 0, count);

/** The nodes from `first` up to `end`. */
export const sliceAxis = (axis: Axis, first: number, end: number): Axis => ({
  ...axis,
  count: end - first,
  start: centreOf(axis, first),
  from: axis.from.subarray(first, end),
  to: axis.to.subarray(first, end),
});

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

/**
 * For each node: the x and y of its centre, the mean side of its support, and its layer. `scale`
 * multiplies the lengths along each axis.
 */
export function framesOf(grids: readonly Grid[], scale = { x: 1, y: 1 }): Matrix {
  const frames = zeros(countNodes(grids), 4);
  let at = 0;
  for (const { layer, x, y } of grids) {
    for (let row = 0; row < y.count; row++) {
      const height = (y.to[row] - y.from[row]) * scale.y;
      for (let column = 0; column < x.count; column++) {
        frames.data[at++] = centreOf(x, column) * scale.x;
        frames.data[at++] = centreOf(y, row) * scale.y;
        frames.data[at++] = ((x.to[column] - x.from[column]) * scale.x + height) / 2;
        frames.data[at++] = layer;
      }
    }
  }
  return frames;
}

const cacheOf = memoised((_: readonly Grid[]) => new Map<string, unknown>());

/** Caches a result for some grids and a key, until the grids are garbage-collected. */
export function memoByGrids<T>(grids: readonly Grid[], key: string, compute: () => T): T {
  return cacheOf(grids).getOrInsertComputed(key, compute) as T;
}

// What the stages of a level pass to each other: a row for each node of a pyramid of grids.

import { type Matrix, type Rows, zeros } from '../maths/matrix.js';

/** Evenly spaced centres along one side of the working image, in its pixels. */
export interface Axis {
  count: number;
  /** The first centre. Pixel i spans i to i + 1. */
  start: number;
  step: number;
  /** Where each node's support begins and ends: the pixels that its features are made of. */
  from: Float64Array;
  to: Float64Array;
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

/** An axis whose nodes each span `side` pixels about their centre, within 0 to `limit`. */
export function evenAxis(
  count: number,
  start: number,
  step: number,
  side: number,
  limit: number,
): Axis {
  const edges = (offset: number) =>
    Float64Array.from({ length: count }, (_, index) =>
      Math.max(0, Math.min(start + index * step + offset, limit)),
    );
  return { count, start, step, from: edges(-side / 2), to: edges(side / 2) };
}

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

const geometry = new WeakMap<readonly Grid[], Map<string, unknown>>();

/** What `compute` makes of some grids, worked out once for each key and kept while they live. */
export function memoByGrids<T>(grids: readonly Grid[], key: string, compute: () => T): T {
  const known = geometry.get(grids) ?? new Map<string, unknown>();
  geometry.set(grids, known);
  if (!known.has(key)) known.set(key, compute());
  return known.get(key) as T;
}

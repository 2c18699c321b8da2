// The neighbour graph of the cloud features paper, and its twelve partitions.
//
// A root's neighbours are the other nodes of its own layer and of the two next to it whose centres
// are less than t away along both axes, in pixels of the root's layer. Partition 4 l + q is quadrant
// q of the finer (l = 0), the same (1) or the coarser (2) layer; the quadrants are upper left, upper
// right, lower left and lower right. A node straight across from or below the root is on the right
// or lower side. On the root's own layer, which must leave out the root, each quadrant instead
// takes one of the four half-axes: the upper left takes the left one, and so on clockwise.

import type { Candidates, Neighbourhoods, NodeBlock, Rectangles } from '../backend/backend.js';
import { range } from '../maths/matrix.js';
import { type Axis, centreOf, countNodes, type Grid, memoByGrids } from '../stages/nodes.js';

export const PARTITIONS = 12;

/** For each latent part, the partitions that may fill it. */
export type Architecture = number[][];

export const eachOf = (partitions: readonly number[]): Architecture =>
  partitions.map((one) => [one]);

/** The paper's Arc1 to Arc4: the root alone, with details, with context, and with both. */
export const ARCS: Architecture[] = [
  [],
  [0, 1, 2, 3],
  [8, 9, 10, 11],
  [0, 1, 2, 3, 8, 9, 10, 11],
].map(eachOf);

/** The unpartitioned form: each part may be any neighbour. */
export const freeParts = (count: number): Architecture => range(count).map(() => range(PARTITIONS));

export interface GraphSettings {
  /** t, in pixels of the root's layer. */
  radius: number;
  /** The pixels between a layer's nodes. */
  stride: number;
}

/** Centres are computed in floating point; two this close, in steps of a grid, coincide. */
const SLACK = 1e-6;

/** For each root along an axis, the nodes on one side of it and, if `hasMiddle`, level with it. */
function side(
  roots: Axis,
  nodes: Axis,
  steps: number,
  isAfter: boolean,
  hasMiddle: boolean,
): Int32Array {
  const bounds = new Int32Array(2 * roots.count);
  const firstFrom = (position: number, isIncluded: boolean) => {
    const node = Math.ceil((position - nodes.start) / nodes.step + (isIncluded ? -SLACK : SLACK));
    return Math.max(0, Math.min(node, nodes.count));
  };
  for (let root = 0; root < roots.count; root++) {
    const centre = centreOf(roots, root);
    const reach = steps * roots.step;
    bounds[2 * root] = isAfter ? firstFrom(centre, hasMiddle) : firstFrom(centre - reach, false);
    bounds[2 * root + 1] = isAfter
      ? firstFrom(centre + reach, true)
      : firstFrom(centre, !hasMiddle);
  }
  return bounds;
}

const blockOf = ({ first, x, y }: Grid): NodeBlock => ({ first, columns: x.count, rows: y.count });

function rectanglesOf(grids: readonly Grid[], partition: number, steps: number): Rectangles[] {
  const shift = Math.floor(partition / 4) - 1;
  const [isRight, isLower] = [partition % 2 === 1, partition % 4 >= 2];
  const hasColumn = shift === 0 ? isRight !== isLower : isRight;
  const hasRow = shift === 0 ? isRight === isLower : isLower;
  return grids.flatMap((roots) => {
    const nodes = grids.find(({ layer }) => layer === roots.layer + shift);
    if (!nodes) return [];
    const across = side(roots.x, nodes.x, steps, isRight, hasColumn);
    const down = side(roots.y, nodes.y, steps, isLower, hasRow);
    return [{ roots: blockOf(roots), nodes: blockOf(nodes), across, down }];
  });
}

/** The candidates of one part, as rectangles. */
export const rectanglesFor = (
  grids: readonly Grid[],
  part: number[],
  { radius, stride }: GraphSettings,
) =>
  memoByGrids(grids, `rectangles ${part} ${radius / stride}`, () => ({
    count: countNodes(grids),
    rectangles: part.flatMap((partition) => rectanglesOf(grids, partition, radius / stride)),
  }));

/** The same candidates as lists. */
export function listsOf(candidates: Candidates): Neighbourhoods {
  if (!('rectangles' in candidates)) return candidates;
  const { count, rectangles } = candidates;
  const runs: number[] = [];
  const offsets = new Int32Array(count + 1);
  for (let root = 0; root < count; root++) {
    for (const { roots, nodes, across, down } of rectangles) {
      const row = Math.floor((root - roots.first) / roots.columns);
      if (row < 0 || row >= roots.rows) continue;
      const column = root - roots.first - row * roots.columns;
      for (let y = down[2 * row]; y < down[2 * row + 1]; y++) {
        const start = nodes.first + y * nodes.columns;
        runs.push(start + across[2 * column], start + across[2 * column + 1]);
      }
    }
    offsets[root + 1] = runs.length / 2;
  }
  return { count, offsets, runs: new Int32Array(runs) };
}

/** Each root as the only candidate of its own first part. */
export function rootsOnly(count: number): Neighbourhoods {
  const offsets = Int32Array.from({ length: count + 1 }, (_, root) => root);
  return { count, offsets, runs: Int32Array.from({ length: 2 * count }, (_, at) => (at + 1) >> 1) };
}

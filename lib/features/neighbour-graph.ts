// The neighbour graph of the cloud features paper, and its twelve partitions.
//
// A root's neighbours are the other nodes of its own layer and of the two next to it whose centres
// are less than t away along both axes, in pixels of the root's layer. Partition 4 l + q is quadrant
// q of the finer (l = 0), the same (1) or the coarser (2) layer; the quadrants are upper left, upper
// right, lower left and lower right. A node straight across from or below the root is on the right
// or lower side. On the root's own layer, which must leave out the root, each quadrant instead
// takes one of the four half-axes: the upper left takes the left one, and so on clockwise.

import { z } from 'zod';
import type { NodeBlock, Rectangles } from '../backend/backend.js';
import { range } from '../base/matrix.js';
import { integer } from '../base/options.js';
import { asList } from '../base/settings.js';
import { type Axis, centreOf, type Grid, memoByGrids, nodeAt } from './nodes.js';

export const PARTITIONS = 12;

/** For each latent part, the partitions that may fill it. */
export type Architecture = number[][];

const eachOf = (partitions: readonly number[]): Architecture => partitions.map((one) => [one]);

/** The paper's Arc1 to Arc4: the root alone, with details, with context, and with both. */
export const ARCS: Architecture[] = [
  [],
  [0, 1, 2, 3],
  [8, 9, 10, 11],
  [0, 1, 2, 3, 8, 9, 10, 11],
].map(eachOf);

/** Each part may lie in any quadrant of its layers. */
export const inAnyDirection = (architecture: Architecture): Architecture =>
  architecture.map((part) =>
    range(PARTITIONS).filter((one) => part.some((own) => own >> 2 === one >> 2)),
  );

export const partitionsSchema = z.preprocess(
  asList<number>,
  z.array(integer(0, PARTITIONS - 1), 'a list').max(PARTITIONS),
);
export const freePartsSchema = integer(0, 16);

/** What the settings ask for in place of Arc1 to Arc4, if anything. A free part is any neighbour. */
export function ownArchitecture(settings: { partitions: number[]; freeParts: number }) {
  if (settings.freeParts > 0) return range(settings.freeParts).map(() => range(PARTITIONS));
  return settings.partitions.length > 0 ? eachOf(settings.partitions) : undefined;
}

interface GraphSettings {
  /** t, in pixels of the root's layer. */
  radius: number;
  /** The pixels between a layer's nodes. */
  stride: number;
}

/**
 * For each root along an axis, the [first, end) range of the nodes within `steps` on one side of
 * it. `hasMiddle` includes a node at the root's own position.
 */
function side(
  roots: Axis,
  nodes: Axis,
  steps: number,
  isAfter: boolean,
  hasMiddle: boolean,
): Int32Array {
  const bounds = new Int32Array(2 * roots.count);
  for (let root = 0; root < roots.count; root++) {
    const centre = centreOf(roots, root);
    const reach = steps * roots.step;
    bounds[2 * root] = isAfter
      ? nodeAt(nodes, centre, hasMiddle)
      : nodeAt(nodes, centre - reach, false);
    bounds[2 * root + 1] = isAfter
      ? nodeAt(nodes, centre + reach, true)
      : nodeAt(nodes, centre, !hasMiddle);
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

/** The candidates of each part. */
export function partsOf(
  grids: readonly Grid[],
  architecture: Architecture,
  { radius, stride }: GraphSettings,
): Rectangles[][] {
  const steps = radius / stride;
  return architecture.map((part) =>
    memoByGrids(grids, `rectangles ${part} ${steps}`, () =>
      part.flatMap((partition) => rectanglesOf(grids, partition, steps)),
    ),
  );
}

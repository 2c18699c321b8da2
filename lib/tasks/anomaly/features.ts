// The three levels of features. Level 0 is a patch of cells. Level 1 is the histogram of the
// patches' words in a neighbourhood, and level 2 that histogram over the whole image.

import type { Affine, CellGrid } from '../../backend/backend.js';
import { asRow, type Matrix, range, zeros } from '../../base/matrix.js';
import { project } from '../../learn/projection.js';
import type { Context } from '../../runtime/context.js';
import { colourPatch, gatherPatches, gradientPatch, type PatchShape } from '../shared/patches.js';
import type { Cells } from './cells.js';

/** `shape` is `gradients` with most of each patch's contrast divided out. */
export const STREAMS = ['gradients', 'shape', 'colour'] as const;

export const LEVELS = 3;

/** The level that describes the whole image. */
export const TOP_LEVEL = LEVELS - 1;

export interface Feature {
  stream: (typeof STREAMS)[number];
  /** Which of the scene's grey planes the gradients are of. */
  plane: number;
  /** The octave of the pyramid. */
  layer: number;
  /** How many octaves larger than the layer's own the cells are. */
  pooling: number;
  level: number;
  /** Whether its patches have no direction. */
  isInvariant?: boolean;
  /** Above level 0: from a patch to its score for each word. Its votes are their softmax. */
  vocabulary?: Affine;
}

/** A feature at each node of a scene. A node is a square window of cells. */
export interface Field extends PatchShape {
  cells: CellGrid;
  /** Between windows, in cells. */
  stride: number;
  isNormalised?: boolean;
  /** How many nodes there are each way. */
  columns: number;
  rows: number;
}

function windowsOf(cells: CellGrid, side: number, stride = 1): Field {
  const [columns, rows] = [cells.columns, cells.rows].map(
    (count) => Math.floor((count - side) / stride) + 1,
  );
  return { cells, side, stride, columns, rows };
}

/**
 * The smallest patches are three quarters of all, and every other one each way shows the same flaws.
 * Counts need them all, or they would depend on where a part lies.
 */
export const strideOf = ({ layer, pooling, level }: Feature, side: number) =>
  side > 1 && layer + pooling + level === 0 ? 2 : 1;

/** `depth` is that of the feature's cells. */
export const shapeOf = ({ stream, isInvariant }: Feature, depth: number) =>
  stream === 'colour' ? colourPatch(depth, isInvariant) : gradientPatch(isInvariant);

/** `shape` divides a patch by its length to this power. At 1, noise would look like an edge. */
const NORMALISATION = 0.8;

/** The features of some nodes, which are counted line by line. The result is scratch memory. */
export function rowsAt(context: Context, field: Field, nodes: Int32Array): Matrix {
  const { cells, stride, columns } = field;
  const corners = context.integers('corners', nodes.length);
  for (let at = 0; at < nodes.length; at++) {
    const row = Math.floor(nodes[at] / columns);
    corners[at] = stride * (row * cells.columns + nodes[at] - row * columns);
  }
  return gatherPatches(context, cells, field, corners, field.isNormalised ? NORMALISATION : 0);
}

/** The features of this many nodes stay in the processor's cache. */
const BLOCK_NODES = 768;

/** Yields a field's features a block at a time, so that their memory does not grow with the image. */
export function* blocksOf(context: Context, field: Field) {
  const count = field.columns * field.rows;
  for (let first = 0; first < count; first += BLOCK_NODES) {
    const nodes = context.integers('nodes', Math.min(BLOCK_NODES, count - first));
    for (let at = 0; at < nodes.length; at++) nodes[at] = first + at;
    yield { first, nodes, rows: rowsAt(context, field, nodes) };
  }
}

function patchesOf(cells: Cells, feature: Feature): Field {
  const { stream, plane, layer, pooling } = feature;
  const grid = stream === 'colour' ? cells.colours(layer) : cells.gradients(plane, layer, pooling);
  const shape = shapeOf(feature, grid.depth);
  return {
    ...windowsOf(grid, shape.side, strideOf(feature, shape.side)),
    ...shape,
    isNormalised: stream === 'shape',
  };
}

/** An image is cut into this many bins each way, and a neighbourhood is 3 x 3 of them. */
export const BINS = 10;

/** The votes of each bin's patches for each word. */
function countWords(context: Context, patches: Field, vocabulary: Affine): CellGrid {
  const counts = zeros(BINS * BINS, vocabulary.weights.cols);
  const binOf = (node: number, nodes: number) => Math.floor(((node + 0.5) * BINS) / nodes);
  const across = Int32Array.from(range(patches.columns), (column) =>
    binOf(column, patches.columns),
  );
  const down = Int32Array.from(range(patches.rows), (row) => BINS * binOf(row, patches.rows));
  for (const { nodes, rows } of blocksOf(context, patches)) {
    const bins = context.integers('bins', nodes.length);
    for (let at = 0; at < nodes.length; at++) {
      const row = Math.floor(nodes[at] / patches.columns);
      bins[at] = down[row] + across[nodes[at] - row * patches.columns];
    }
    context.backend.addSoftmax(project(context, vocabulary, rows), bins, counts);
  }
  return { data: counts.data, columns: BINS, rows: BINS, depth: counts.cols };
}

/** The share of each word in the bins within `reach` of one. */
function writeShares(
  { data, depth }: CellGrid,
  bin: number,
  reach: number,
  out: Float32Array,
): void {
  const [x, y] = [bin % BINS, Math.floor(bin / BINS)];
  let total = 0;
  for (let row = Math.max(y - reach, 0); row < Math.min(y + reach + 1, BINS); row++) {
    for (let column = Math.max(x - reach, 0); column < Math.min(x + reach + 1, BINS); column++) {
      for (let word = 0, at = (row * BINS + column) * depth; word < depth; word++, at++) {
        out[word] += data[at];
        total += data[at];
      }
    }
  }
  for (let word = 0; word < depth; word++) out[word] /= total || 1;
}

export function fieldOf(cells: Cells, feature: Feature): Field {
  const { stream, plane, layer, level, vocabulary } = feature;
  const patches = patchesOf(cells, feature);
  if (!vocabulary) return patches;
  const counts = cells.once(`words ${stream} ${plane} ${layer}`, () =>
    countWords(cells.context, patches, vocabulary),
  );
  const { depth } = counts;
  if (level === TOP_LEVEL) {
    // Without square roots the shares are sums over the parts, so one part more is one fixed step.
    const data = new Float32Array(depth);
    writeShares(counts, 0, BINS, data);
    return windowsOf({ data, columns: 1, rows: 1, depth }, 1);
  }
  const data = new Float32Array(counts.data.length);
  for (const bin of range(BINS * BINS)) writeShares(counts, bin, 1, data.subarray(bin * depth));
  cells.context.backend.squareRoots(asRow(data), 0, data);
  return windowsOf({ ...counts, data }, 1);
}

/** The nodes beside the image's border get words of their own, however large the image is. */
const BORDER = { shift: 0.25, nodes: 2 };

/** Each node's place along an axis, from about -1/2 to 1/2, times a weight. */
const placesAlong = (count: number, weight: number) =>
  new Float32Array(count).map((_, node) => {
    const border = Math.exp((node + 1 - count) / BORDER.nodes) - Math.exp(-node / BORDER.nodes);
    return weight * ((node + 0.5) / count - 0.5 + BORDER.shift * border);
  });

/** Returns a function from some nodes to the x and y of each, which are scratch memory. */
export function positionsIn(
  context: Context,
  { columns, rows }: Field,
  weights: { x: number; y: number },
) {
  const [across, down] = [placesAlong(columns, weights.x), placesAlong(rows, weights.y)];
  return (nodes: Int32Array): Matrix => {
    const positions = context.matrix('positions', nodes.length, 2);
    for (let at = 0; at < nodes.length; at++) {
      const row = Math.floor(nodes[at] / columns);
      positions.data[2 * at] = across[nodes[at] - row * columns];
      positions.data[2 * at + 1] = down[row];
    }
    return positions;
  };
}

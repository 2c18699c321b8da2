// The three levels of features. Level 0 is a patch of cells. Level 1 is the histogram of the
// patches' words in a neighbourhood, and level 2 that histogram over the whole image.

import { type Matrix, range } from '../../base/matrix.js';
import { type Coder, code } from '../../learn/coder.js';
import type { Context } from '../../runtime/context.js';
import type { CellGrid, Cells } from './cells.js';

/** `shape` is `gradients` with most of each patch's contrast divided out. */
export const STREAMS = ['gradients', 'shape', 'colour'] as const;

export const LEVELS = 3;

export interface Feature {
  stream: (typeof STREAMS)[number];
  /** Which of the scene's grey planes the gradients are of. */
  plane: number;
  /** The octave of the pyramid. */
  layer: number;
  /** How many octaves larger than the layer's own the cells are. */
  pooling: number;
  level: number;
  /** Above level 0: the words of the patches. */
  vocabulary?: Coder;
}

/** A feature at each node of a scene. A node is a square window of cells. */
export interface Field {
  cells: CellGrid;
  /** Of a window, in cells. */
  side: number;
  isNormalised?: boolean;
  /** How many nodes there are each way. */
  columns: number;
  rows: number;
}

/** A patch is this many cells wide, unless one cell already has many numbers. */
export const patchSide = (depth: number) => (depth > 8 ? 1 : 3);

function windowsOf(cells: CellGrid, side: number): Field {
  return { cells, side, columns: cells.columns - side + 1, rows: cells.rows - side + 1 };
}

export const lengthOf = ({ cells, side }: Field) => side ** 2 * cells.depth;

/** `shape` divides a patch by its length to this power. At 1, noise would look like an edge. */
const NORMALISATION = 0.8;

function normalise({ data, cols }: Matrix): void {
  for (let start = 0; start < data.length; start += cols) {
    let squares = 0;
    for (let at = start; at < start + cols; at++) squares += data[at] * data[at];
    const scale = squares ** (-NORMALISATION / 2);
    for (let at = start; at < start + cols; at++) data[at] *= scale;
  }
}

/** The features of some nodes, which are counted line by line. The result is scratch memory. */
export function rowsAt(context: Context, field: Field, nodes: Int32Array): Matrix {
  const { cells, side, columns } = field;
  const corners = context.integers('corners', nodes.length);
  for (let at = 0; at < nodes.length; at++)
    corners[at] = nodes[at] + (side - 1) * Math.floor(nodes[at] / columns);
  const rows = context.matrix('windows', nodes.length, lengthOf(field));
  const lines = { data: cells.data, rows: cells.rows, cols: cells.columns * cells.depth };
  context.backend.gatherWindows(lines, { depth: cells.depth, side }, corners, rows);
  if (field.isNormalised) normalise(rows);
  return rows;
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

function patchesOf(cells: Cells, { stream, plane, layer, pooling }: Feature): Field {
  const grid = stream === 'colour' ? cells.colours(layer) : cells.gradients(plane, layer, pooling);
  return { ...windowsOf(grid, patchSide(grid.depth)), isNormalised: stream === 'shape' };
}

/** An image is cut into this many bins each way, and a neighbourhood is 3 x 3 of them. */
export const BINS = 10;

/** The votes of each bin's patches for each word. */
function countWords(context: Context, patches: Field, vocabulary: Coder): CellGrid {
  const depth = vocabulary.mixture.means.rows;
  const counts = new Float32Array(BINS * BINS * depth);
  const binOf = (node: number, nodes: number) => Math.floor(((node + 0.5) * BINS) / nodes);
  const across = Int32Array.from(range(patches.columns), (column) =>
    binOf(column, patches.columns),
  );
  const down = Int32Array.from(range(patches.rows), (row) => BINS * binOf(row, patches.rows));
  for (const { nodes, rows } of blocksOf(context, patches)) {
    const { offsets, indices, data } = code(context, vocabulary, rows);
    for (let at = 0; at < nodes.length; at++) {
      const row = Math.floor(nodes[at] / patches.columns);
      const bin = (down[row] + across[nodes[at] - row * patches.columns]) * depth;
      for (let vote = offsets[at]; vote < offsets[at + 1]; vote++)
        counts[bin + indices[vote]] += data[vote];
    }
  }
  return { data: counts, columns: BINS, rows: BINS, depth };
}

/** The share of each word in the bins within `reach` of one. */
function writeShares(
  { data, depth }: CellGrid,
  bin: number,
  reach: number,
  out: Float32Array,
): void {
  const around = (centre: number) =>
    range(BINS).filter((other) => Math.abs(other - centre) <= reach);
  let total = 0;
  for (const row of around(Math.floor(bin / BINS))) {
    for (const column of around(bin % BINS)) {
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
  if (level === 2) {
    // Without square roots the shares are sums over the parts, so one part more is one fixed step.
    const data = new Float32Array(depth);
    writeShares(counts, 0, BINS, data);
    return windowsOf({ data, columns: 1, rows: 1, depth }, 1);
  }
  const data = new Float32Array(counts.data.length);
  for (const bin of range(BINS * BINS)) writeShares(counts, bin, 1, data.subarray(bin * depth));
  return windowsOf({ ...counts, data: data.map(Math.sqrt) }, 1);
}

/** The nodes beside the image's border get words of their own, however large the image is. */
const BORDER = { shift: 0.25, nodes: 2 };

/** Each node's place along an axis, from about -1/2 to 1/2, times a weight. */
const placesAlong = (count: number, weight: number) =>
  Float32Array.from(range(count), (node) => {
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

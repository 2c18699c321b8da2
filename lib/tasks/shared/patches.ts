// Patches of a grid of cells, each as one row.

import { type CellGrid, SIFT_CELLS } from '../../backend/backend.js';
import type { Matrix } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';

export interface PatchShape {
  /** In cells. */
  side: number;
  /** Whether each patch is turned and mirrored into a standard pose. */
  isSteered?: boolean;
}

/** The patches of orientation histograms. */
export const gradientPatch = (isInvariant?: boolean): PatchShape =>
  isInvariant ? { side: SIFT_CELLS, isSteered: true } : { side: 3 };

/** A patch of colours is a single cell if that has many numbers, or if it must have no direction. */
export const colourPatch = (depth: number, isInvariant?: boolean): PatchShape => ({
  side: depth > 8 || isInvariant ? 1 : 3,
});

/**
 * The patches whose first cells are `corners`, each divided by its length to the power
 * `normalisation`. The result is scratch memory.
 */
export function gatherPatches(
  context: Context,
  { data, columns, rows, depth }: CellGrid,
  { side, isSteered }: PatchShape,
  corners: Int32Array,
  normalisation: number,
): Matrix {
  const { backend } = context;
  const lines = { data, rows, cols: columns * depth };
  const patches = context.matrix('windows', corners.length, side * side * depth);
  if (!isSteered) {
    backend.gatherWindows(lines, { depth, side, normalisation }, corners, patches);
    return patches;
  }
  backend.steerWindows(lines, 1, corners, patches);
  if (normalisation === 0) return patches;
  // As a window of one deep cell, each row is normalised where it is.
  const each = corners.map((_, row) => row);
  backend.gatherWindows(patches, { depth: patches.cols, side: 1, normalisation }, each, patches);
  return patches;
}

// The context of a pixel is its hyperfeatures: the histograms of visual words in three
// neighbourhoods, of which the largest is many times wider than the network sees.

import { type Affine, type CellGrid, ORIENTATIONS } from '../../backend/backend.js';
import { asRow, clamp, type Matrix, sum } from '../../base/matrix.js';
import { blurGrid } from '../../images/cell-grids.js';
import { project } from '../../learn/projection.js';
import type { Context } from '../../runtime/context.js';
import { colourPatch, gatherPatches, gradientPatch } from '../shared/patches.js';
import { addWindow, type Reading, type ScaledPlane, type Scene, type Window } from './input.js';

/** Words are counted in squares of this many pixels. Each has 2 x 2 patches of every stream. */
export const BIN = 16;

/** The sides of the neighbourhoods, in bins. */
const NEIGHBOURHOODS = [3, 9, 25];

/** A bin's context depends on no pixel that is further away than this. */
export const CONTEXT_REACH = BIN * ((Math.max(...NEIGHBOURHOODS) >> 1) + 2);

/** The side of the cells that patches are made of, in the pixels of their pyramid layer. */
const CELL = 4;

/** Keeps a blank patch of gradients from being divided by zero. */
const MIN_GRADIENT = 1e-3;

/** A patch of gradients is divided by its length to this power. At 1, noise would look like an edge. */
const NORMALISATION = 0.8;

/** Gradients at two scales, and colour. */
export function patchLengths({ channels: { length }, isInvariant }: Reading) {
  const gradients = gradientPatch(isInvariant).side ** 2 * ORIENTATIONS;
  return [gradients, gradients, colourPatch(length, isInvariant).side ** 2 * length];
}

export const contextLength = (vocabularies: Affine[]) =>
  NEIGHBOURHOODS.length * sum(vocabularies.map(({ bias }) => bias.length));

/** The smallest window of whole bins, at least two each way, that holds some lines and their margin. */
export function bandAround({ planes }: Scene, top: number, bottom: number): Window {
  const { rows, cols } = planes[0].plane;
  const upTo = (pixels: number) => BIN * Math.max(Math.ceil(pixels / BIN), 2);
  const first = Math.max(BIN * Math.floor((top - CONTEXT_REACH) / BIN), 0);
  const height = upTo(Math.min(bottom + CONTEXT_REACH, rows)) - first;
  return { left: 0, top: first, width: upTo(cols), height };
}

function blankPlane(context: Context, { width, height }: Window): Matrix {
  const plane = context.matrix('band', height, width);
  plane.data.fill(0);
  return plane;
}

function gradientCells(context: Context, layer: Matrix): CellGrid {
  const [columns, rows] = [layer.cols / CELL, layer.rows / CELL];
  const data = context.floats('band cells', columns * rows * ORIENTATIONS);
  const grid = { left: 0, top: 0, stride: CELL, columns, rows };
  context.backend.orientationCells(layer, grid, CELL, data);
  context.backend.squareRoots(asRow(data), MIN_GRADIENT, data);
  return { data, columns, rows, depth: ORIENTATIONS };
}

/** Copies each cell's numbers into those of a deeper grid, from its number `first` on. */
function interleave({ data, columns, rows, depth }: CellGrid, first: number, out: CellGrid): void {
  const { data: deep, depth: stride } = out;
  for (let cell = 0, from = 0, to = first; cell < columns * rows; cell++, to += stride) {
    for (let at = 0; at < depth; at++) deep[to + at] = data[from++];
  }
}

function colourCells(context: Context, planes: ScaledPlane[], band: Window): CellGrid {
  const [columns, rows, depth] = [band.width / CELL, band.height / CELL, planes.length];
  const out = { data: context.floats('band cells', columns * rows * depth), columns, rows, depth };
  const cells = context.matrix('band layer', rows, columns);
  for (const [channel, { plane, common }] of planes.entries()) {
    const full = blankPlane(context, band);
    addWindow(plane, band, common, full.data);
    context.backend.shrink(full, cells);
    interleave({ data: cells.data, columns, rows, depth: 1 }, channel, out);
  }
  return out;
}

/** Yields each stream's cells, which are scratch memory. */
function* streamsOf(context: Context, { planes, hasLuma, isInvariant }: Scene, band: Window) {
  const gradients = { shape: gradientPatch(isInvariant), normalisation: NORMALISATION };
  const grey = blankPlane(context, band);
  for (const { plane, own } of hasLuma ? planes.slice(0, 1) : planes)
    addWindow(plane, band, own, grey.data);
  yield { cells: gradientCells(context, grey), ...gradients };
  const half = context.matrix('band layer', band.height / 2, band.width / 2);
  context.backend.shrink(grey, half);
  yield { cells: gradientCells(context, half), ...gradients };
  const shape = colourPatch(planes.length, isInvariant);
  yield { cells: colourCells(context, planes, band), shape, normalisation: 0 };
}

/** Calls `visit` with the patches of each line of bins, four for each bin, in scratch memory. */
export function forEachPatches(
  context: Context,
  scene: Scene,
  band: Window,
  visit: (patches: Matrix, stream: number, line: number) => void,
): void {
  const [across, down] = [band.width / BIN, band.height / BIN];
  const corners = context.integers('corners', 4 * across);
  let stream = 0;
  for (const { cells, shape, normalisation } of streamsOf(context, scene, band)) {
    const [{ columns, rows }, { side }] = [cells, shape];
    const stride = columns / (2 * across);
    const cornerAt = (patch: number, count: number) =>
      clamp(patch * stride - ((side - 1) >> 1), 0, count - side);
    for (let line = 0; line < down; line++) {
      for (let at = 0; at < corners.length; at++)
        corners[at] = cornerAt(2 * line + (at & 1), rows) * columns + cornerAt(at >> 1, columns);
      visit(gatherPatches(context, cells, shape, corners, normalisation), stream, line);
    }
    stream++;
  }
}

/** The square roots of each bin's histograms. The result is scratch memory. */
export function contextOf(
  context: Context,
  scene: Scene,
  band: Window,
  vocabularies: Affine[],
): CellGrid {
  const [columns, rows] = [band.width / BIN, band.height / BIN];
  const gridOf = (name: string, depth: number) => ({
    data: context.floats(name, columns * rows * depth),
    columns,
    rows,
    depth,
  });
  const votes = vocabularies.map(({ bias }, stream) => gridOf(`votes ${stream}`, bias.length));
  for (const { data } of votes) data.fill(0);
  const bins = context.integers('bins', 4 * columns);
  forEachPatches(context, scene, band, (patches, stream, line) => {
    const { data, depth } = votes[stream];
    for (let at = 0; at < bins.length; at++) bins[at] = line * columns + (at >> 2);
    const scores = project(context, vocabularies[stream], patches);
    context.backend.addSoftmax(scores, bins, { data, rows: columns * rows, cols: depth });
  });

  const out = gridOf('context', contextLength(vocabularies));
  let first = 0;
  for (const side of NEIGHBOURHOODS) {
    for (const grid of votes) {
      interleave(blurGrid(context, grid, side, gridOf('histograms', grid.depth)), first, out);
      first += grid.depth;
    }
  }
  context.backend.squareRoots(asRow(out.data), 0, out.data);
  return out;
}

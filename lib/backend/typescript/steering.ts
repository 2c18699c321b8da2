import { clamp, type Matrix, range, rowOf } from '../../base/matrix.js';
import { ORIENTATIONS, type PatchGrid, SIFT_CELLS as SIDE, SIFT_LENGTH } from '../backend.js';
import { orientationCells } from './cells.js';

/** A window's angle is a multiple of this. */
const STEP = (2 * Math.PI) / 32;

const BIN = (2 * Math.PI) / ORIENTATIONS;

/** What each row or column of cells weighs in a window's histogram. */
const WEIGHTS = [1, 2, 2, 1];

/** A number of a window's cells: the bin of the cell at a place, counted from the corner. */
type Window = (column: number, row: number, bin: number) => number;

/** The direction of a window's x axis, and -1 for `hand` if it is mirrored. */
function poseOf(window: Window, spacing: number) {
  let [meanX, meanY, doubledX, doubledY] = [0, 0, 0, 0];
  for (let bin = 0; bin < ORIENTATIONS; bin++) {
    let total = 0;
    for (let cell = 0; cell < SIDE ** 2; cell++) {
      const [column, row] = [cell % SIDE, Math.floor(cell / SIDE)];
      total += WEIGHTS[column] * WEIGHTS[row] * window(spacing * column, spacing * row, bin);
    }
    meanX += total * Math.cos(bin * BIN);
    meanY += total * Math.sin(bin * BIN);
    doubledX += total * Math.cos(2 * bin * BIN);
    doubledY += total * Math.sin(2 * bin * BIN);
  }
  const axis = STEP * Math.round(Math.atan2(doubledY, doubledX) / 2 / STEP);
  const angle = meanX * Math.cos(axis) + meanY * Math.sin(axis) < 0 ? axis + Math.PI : axis;
  return { angle, hand: meanY * Math.cos(angle) - meanX * Math.sin(angle) < 0 ? -1 : 1 };
}

function bilinear(window: Window, x: number, y: number, bin: number): number {
  const [left, top] = [Math.floor(x), Math.floor(y)];
  const line = (row: number) =>
    (left + 1 - x) * window(left, row, bin) + (x - left) * window(left + 1, row, bin);
  return (top + 1 - y) * line(top) + (y - top) * line(top + 1);
}

/** A circular histogram at a fractional bin, by a quadratic B-spline. */
function spline(histogram: Float64Array, bin: number): number {
  const nearest = Math.round(bin);
  const offset = bin - nearest;
  const at = (step: number) => histogram[(nearest + step) & (ORIENTATIONS - 1)];
  return (
    ((0.5 - offset) ** 2 * at(-1) + (0.5 + offset) ** 2 * at(1)) / 2 + (0.75 - offset ** 2) * at(0)
  );
}

export function steerWindows(cells: Matrix, spacing: number, corners: Int32Array, out: Matrix) {
  const width = cells.cols / ORIENTATIONS;
  const moved = new Float64Array(ORIENTATIONS);
  const centre = (SIDE - 1) / 2;
  for (let at = 0; at < out.rows; at++) {
    const [left, top] = [corners[at] % width, Math.floor(corners[at] / width)];
    const window: Window = (column, row, bin) =>
      cells.data[
        clamp(top + row, 0, cells.rows - 1) * cells.cols +
          clamp(left + column, 0, width - 1) * ORIENTATIONS +
          bin
      ];
    const { angle, hand } = poseOf(window, spacing);
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    const steered = rowOf(out, at);
    for (let cell = 0; cell < SIDE ** 2; cell++) {
      const [u, v] = [(cell % SIDE) - centre, hand * (Math.floor(cell / SIDE) - centre)];
      const [x, y] = [centre + u * cos - v * sin, centre + u * sin + v * cos];
      for (let bin = 0; bin < ORIENTATIONS; bin++)
        moved[bin] = bilinear(window, spacing * x, spacing * y, bin);
      for (let bin = 0; bin < ORIENTATIONS; bin++)
        steered[cell * ORIENTATIONS + bin] = spline(moved, angle / BIN + hand * bin);
    }
  }
}

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** Writes the steered window of each patch. */
export function steerPatches(layer: Matrix, grid: PatchGrid, cellSize: number, out: Float32Array) {
  const pitch = gcd(grid.stride, cellSize % 2 === 0 ? cellSize / 2 : 1);
  const [columns, rows] = [grid.columns, grid.rows].map(
    (count) => ((count - 1) * grid.stride + (SIDE - 1) * cellSize) / pitch + 1,
  );
  const cells = new Float32Array(rows * columns * ORIENTATIONS);
  orientationCells(layer, { ...grid, stride: pitch, columns, rows }, cellSize, cells);
  const corners = Int32Array.from(
    range(grid.rows * grid.columns),
    (at) => ((Math.floor(at / grid.columns) * columns + (at % grid.columns)) * grid.stride) / pitch,
  );
  steerWindows({ data: cells, rows, cols: columns * ORIENTATIONS }, cellSize / pitch, corners, {
    data: out,
    rows: corners.length,
    cols: SIFT_LENGTH,
  });
}

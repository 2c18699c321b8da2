// Tells a caption, a logo or a watermark from a different picture, by the shape that it covers.

import { DisjointSets } from '../base/collections.js';
import type { Cell } from './overlap.js';

/** What an overlay may cover: a share of the area, and of the width or the height. */
const MAX_OVERLAY = { area: 0.5, thickness: 0.42 };
/**
 * A panel covers `minArea` of the cells and `minFill` of its bounding box. A longer shape is a
 * caption, and one in a corner is a logo, up to `maxLogo` of the cells.
 */
const PANEL = { minArea: 0.04, minFill: 0.55, maxAspect: 2.2, maxLogo: 0.1 };
/** More than any thumbnail has. */
const MAX_COLUMNS = 2 ** 16;

/** The longest run of rows, or of columns, that conflicts fill a third of: a share of them all. */
function extentOf(cells: Cell[], conflicts: Cell[], line: 'row' | 'column'): number {
  const excess: number[] = [];
  for (const cell of cells) excess[cell[line]] = (excess[cell[line]] ?? 0) - 1;
  for (const cell of conflicts) excess[cell[line]] += 3;
  let [lines, run, longest] = [0, 0, 0];
  for (const value of excess) {
    if (value === undefined) continue;
    lines++;
    run = value >= 0 ? run + 1 : 0;
    longest = Math.max(longest, run);
  }
  return longest / lines;
}

function connectedParts(cells: Cell[]): Cell[][] {
  const sets = new DisjointSets();
  const indices = new Map(
    cells.map(({ row, column }, index) => [row * MAX_COLUMNS + column, index]),
  );
  for (const [place, index] of indices) {
    for (const step of [1, MAX_COLUMNS]) sets.union(index, indices.get(place + step) ?? index);
  }
  return [...Map.groupBy(cells, (_, index) => sets.find(index)).values()];
}

function boxOf(cells: Cell[]) {
  const [rows, columns] = [cells.map(({ row }) => row), cells.map(({ column }) => column)];
  const [top, bottom] = [Math.min(...rows), Math.max(...rows) + 1];
  const [left, right] = [Math.min(...columns), Math.max(...columns) + 1];
  return { top, bottom, left, right, height: bottom - top, width: right - left };
}

/** As where two photographs are shown in one frame, or two texts on one form. */
function isPanel(part: Cell[], cells: Cell[]): boolean {
  if (part.length < PANEL.minArea * cells.length) return false;
  const whole = boxOf(cells);
  const { top, bottom, left, right, width, height } = boxOf(part);
  const isInCorner =
    Math.min(top - whole.top, whole.bottom - bottom) <= 1 &&
    Math.min(left - whole.left, whole.right - right) <= 1;
  const isLogo = isInCorner && part.length <= PANEL.maxLogo * cells.length;
  const isBand =
    width >= whole.width - 1 || Math.max(width / height, height / width) > PANEL.maxAspect;
  return !isLogo && !isBand && part.length >= PANEL.minFill * width * height;
}

/** Whether the conflicts among some cells could be something that was drawn over one picture. */
export function isOverlay(conflicts: Cell[], cells: Cell[]): boolean {
  if (conflicts.length < PANEL.minArea * cells.length) return true;
  const thickness = Math.min(
    extentOf(cells, conflicts, 'row'),
    extentOf(cells, conflicts, 'column'),
  );
  return (
    conflicts.length <= MAX_OVERLAY.area * cells.length &&
    thickness <= MAX_OVERLAY.thickness &&
    !connectedParts(conflicts).some((part) => isPanel(part, cells))
  );
}

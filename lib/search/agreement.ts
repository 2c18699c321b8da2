// Judges whether two overlapping pictures are the same, apart from a caption or the like.

import { clamp } from '../base/matrix.js';
import type { Cell } from './overlap.js';
import { P } from './tune.js';

/** A cell has texture from this energy up, and then it either agrees or conflicts. */
const MIN_ENERGY = 2;
const MIN_CORRELATION = 0.7;
const MIN_AGREEING_CELLS = 5;
/** Conflicts in more than this share of the cells are an overlay, and not noise. */
const MAX_NOISE = P('MN', 0.05);
/** What an overlay may cover: a share of the area, and of the width or the height. */
const MAX_OVERLAY = { area: P('OA', 0.5), thickness: P('OT', 0.42) };

/**
 * Where there is other reason for doubt, the tests are strict. `fidelity` is the least median
 * correlation of the cells that agree, which two shots of one scene seldom reach. `tone` is how
 * many grey levels a cell may lie from the line that relates the two pictures' greys.
 */
const TESTS = { usual: { fidelity: 0.97, tone: 40 }, strict: { fidelity: P('F2', 0.983), tone: P('TONE', 10) } };

export const why = { reason: '' };
export const no = (reason: string) => { why.reason += `${reason} `; return undefined; };

/** Keeps the gain near 1 where the cells are all of much the same grey. In square grey levels. */
const PRIOR_VARIANCE = 25;
/** The error of that gain, which counts far from the mean. */
const GAIN_ERROR = 0.1;

/** Gives how far a cell is from the line through the greys of `cells`. Either picture may clip. */
function toneErrorFor(cells: Cell[]): (cell: Cell) => number {
  const [a, b] = [0, 1].map((side) => {
    let [total, squares] = [0, 0];
    for (const { greys } of cells) {
      total += greys[side];
      squares += greys[side] ** 2;
    }
    const mean = total / cells.length;
    return { mean, spread: Math.sqrt(squares / cells.length - mean ** 2 + PRIOR_VARIANCE) };
  });
  const error = (grey: number, from: typeof a, other: number, to: typeof a) => {
    const offset = ((grey - from.mean) * to.spread) / from.spread;
    return Math.abs(clamp(to.mean + offset, 0, 255) - other) - GAIN_ERROR * Math.abs(offset);
  };
  return ({ greys }) => Math.min(error(greys[0], a, greys[1], b), error(greys[1], b, greys[0], a));
}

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

const isTextured = ({ energies }: Cell) => Math.max(energies[0], energies[1]) > MIN_ENERGY;
const isUnlike = (cell: Cell) => cell.correlation < MIN_CORRELATION && isTextured(cell);

/** The cells in which two copies differ. Undefined if they are not copies. */
export function conflictsIn(cells: Cell[], isDoubtful: boolean): Cell[] | undefined {
  const agreeing = cells.filter((cell) => cell.correlation >= MIN_CORRELATION && isTextured(cell));
  if (agreeing.length < MIN_AGREEING_CELLS) return no('few');
  const hasOverlay = cells.filter(isUnlike).length > MAX_NOISE * cells.length;
  const { fidelity } = isDoubtful || hasOverlay ? TESTS.strict : TESTS.usual;
  const faithful = agreeing.filter(({ correlation }) => correlation >= fidelity);
  if (2 * faithful.length < agreeing.length) return no('fidelity');

  // Two plain photographs under one caption differ in little but their tones.
  const { tone } = hasOverlay ? TESTS.strict : TESTS.usual;
  const toneError = toneErrorFor(faithful);
  const conflicts = cells.filter((cell) => (isTextured(cell) ? isUnlike(cell) : toneError(cell) > tone));
  if (conflicts.length > MAX_OVERLAY.area * cells.length) return no('area');
  const extents = [extentOf(cells, conflicts, 'row'), extentOf(cells, conflicts, 'column')];
  return Math.min(...extents) > MAX_OVERLAY.thickness ? no('thick') : conflicts;
}

// The line that relates two pictures' greys, from the cells in which they agree.

import { clamp } from '../base/matrix.js';
import type { Cell } from './overlap.js';

/** Keeps the gain near 1 where the cells are all of much the same grey. In square grey levels. */
const PRIOR_VARIANCE = 25;
/** The relative error of the gain, which counts far from the mean. */
const GAIN_ERROR = 0.1;
/** From this gain on, a cell whose mean is within `reach` of black or white has lost some detail. */
const CLIPPING = { gain: 1.08, reach: 40 };

function momentsOf(cells: Cell[], side: number) {
  let [total, squares] = [0, 0];
  for (const { greys } of cells) {
    total += greys[side];
    squares += greys[side] ** 2;
  }
  const mean = total / cells.length;
  return { side, mean, spread: Math.sqrt(squares / cells.length - mean ** 2 + PRIOR_VARIANCE) };
}

export function toneLineOf(cells: Cell[]) {
  // It runs from the picture with less contrast, since only the other can have been clipped.
  const [from, to] = [0, 1]
    .map((side) => momentsOf(cells, side))
    .sort((a, b) => a.spread - b.spread);
  const gain = to.spread / from.spread;
  const offsetOf = ({ greys }: Cell) => gain * (greys[from.side] - from.mean);
  const predicted = (cell: Cell) => clamp(to.mean + offsetOf(cell), 0, 255);
  return {
    /** In grey levels. */
    errorOf: (cell: Cell) =>
      Math.abs(predicted(cell) - cell.greys[to.side]) - GAIN_ERROR * Math.abs(offsetOf(cell)),
    isClipped: (cell: Cell) =>
      gain >= CLIPPING.gain && Math.abs(predicted(cell) - 127.5) > 127.5 - CLIPPING.reach,
  };
}

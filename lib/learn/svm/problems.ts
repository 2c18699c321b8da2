// One class's SVM problem, for one use of the levels and one C.

import type { Matrix } from '../../base/matrix.js';
import { sharedFloats } from '../../runtime/shared.js';

/** The columns of the rows that one level fills. */
export interface LevelColumns {
  depth: number;
  start: number;
  end: number;
  /** In a multichannel model: the channel that they describe, and their weight in the kernel. */
  channel?: number | 'all';
  gain?: number;
}

/** Levels 0 to `depth` are used, and those above level 0 are scaled by `weight`. */
export interface LevelUse {
  depth: number;
  weight: number;
}

export interface Choice extends LevelUse {
  /** The SVM's C. */
  cost: number;
}

export const gainOf = ({ depth, weight }: LevelUse, level: number) =>
  level === 0 ? 1 : level <= depth ? weight ** 2 : 0;

export function columnsFor(layout: LevelColumns[], use: LevelUse) {
  const used = layout.filter(({ depth }) => depth <= use.depth);
  const width = Math.max(...used.map(({ end }) => end));
  const gains = sharedFloats(width);
  for (const { depth, start, end, gain = 1 } of used)
    gains.fill(gain * gainOf(use, depth), start, end);
  return { width, gains: gains.every((gain) => gain === 1) ? undefined : gains };
}

/** The costs of a positive and of a negative row at C = 1. Balanced, each side weighs half. */
export function sideCosts(positives: number, rows: number, balance: boolean) {
  if (!balance) return { positive: 1, negative: 1 };
  const half = rows / 2;
  return {
    positive: half / Math.max(positives, 1),
    negative: half / Math.max(rows - positives, 1),
  };
}

export function writeCosts(
  labels: Int32Array,
  target: number,
  sides: { positive: number; negative: number },
  cost: number,
  out: Float32Array,
): Float32Array {
  for (let row = 0; row < labels.length; row++) {
    out[row] = labels[row] === target ? cost * sides.positive : -cost * sides.negative;
  }
  return out;
}

/** Labelled rows in shared memory. */
export interface Labelled {
  rows: Matrix;
  /** A class's index, or BACKGROUND. */
  labels: Int32Array;
}

// One class's SVM problem, for one use of the levels and one C.

import type { Matrix } from '../../base/matrix.js';
import { sharedFloats } from '../../runtime/shared.js';
import type { Labels } from '../labels.js';

/** The columns of the rows that one level fills. */
export interface LevelColumns {
  depth: number;
  start: number;
  end: number;
  /** In a multichannel model: the channel that they describe, and their weight in inner products. */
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

/** Writes the C of the rows from `first` on, negated for those that are not `positives`. */
export function writeCosts(
  out: Float32Array,
  positives: Int32Array,
  sides: { positive: number; negative: number },
  cost: number,
  first = 0,
): Float32Array {
  out.fill(-cost * sides.negative);
  for (const row of positives) {
    if (row >= first && row < first + out.length) out[row - first] = cost * sides.positive;
  }
  return out;
}

/** Labelled rows in shared memory. */
export interface LabelledRows extends Labels {
  rows: Matrix;
}

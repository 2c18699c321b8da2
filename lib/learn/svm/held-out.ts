// The figures of training's own validation, which come at no further cost.

import { argMax, type Matrix, mean, rowOf, sum } from '../../base/matrix.js';
import type { Calibration } from '../calibration.js';

/** Rates are fractions. */
export interface HeldOutAccuracy {
  rows: number;
  accuracy: number;
  meanClassAccuracy: number;
}

export interface HeldOutScores {
  /** [rows x classes], before calibration. */
  scores: Matrix;
  labels: Int32Array;
  /** Each class's rows in the whole training set, of which these may be a sample. Zero leaves it out. */
  populations: number[];
}

/** Undefined if no class could be held out. */
export function heldOutAccuracy(
  { scores, labels, populations }: HeldOutScores,
  { scales, offsets }: Calibration,
): HeldOutAccuracy | undefined {
  const tallies = populations.map((population) => ({ population, rows: 0, right: 0 }));
  for (const [row, label] of labels.entries()) {
    const logits = rowOf(scores, row).map((score, at) => scales[at] * score + offsets[at]);
    tallies[label].rows++;
    tallies[label].right += Number(argMax(logits) === label);
  }
  const held = tallies.filter(({ population, rows }) => population > 0 && rows > 0);
  if (held.length === 0) return undefined;
  const total = sum(held.map(({ population }) => population));
  return {
    rows: sum(held.map(({ rows }) => rows)),
    accuracy: sum(held.map(({ population, rows, right }) => (population * right) / rows)) / total,
    meanClassAccuracy: mean(held.map(({ rows, right }) => right / rows)),
  };
}

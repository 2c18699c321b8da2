// The figures of training's own validation, which come at no further cost.

import { argMax, type Matrix, mean, rowOf, sum } from '../../base/matrix.js';
import type { Calibration } from '../calibration.js';

/**
 * How a model did on training images that were held out of its classifier. They also chose its
 * settings and its threshold, so the figures are a little hopeful. Rates are fractions.
 */
export interface HeldOut {
  /** How many images were scored. */
  images: number;
  /** For 'classify'. */
  accuracy?: number;
  meanClassAccuracy?: number;
  /** For 'regions' and 'cloud', at the model's threshold. The recall is null without objects. */
  objects?: number;
  objectRecall?: number | null;
  falseAlarmsPerImage?: number;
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
): HeldOut | undefined {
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
    images: sum(held.map(({ rows }) => rows)),
    accuracy: sum(held.map(({ population, rows, right }) => (population * right) / rows)) / total,
    meanClassAccuracy: mean(held.map(({ rows, right }) => right / rows)),
  };
}

// The loss of a segmentation: cross-entropy, minus the mean soft Dice score of the classes. Dice
// makes a rare class count as much as a common one.
//
// A class's Dice is 2 I / S, with I = Σ p y and S = Σ (p + y) over the pixels. One batch holds too
// few objects to estimate those sums, so the gradient uses their running means.

import type { Matrix } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';

/** For each class, I and S. The background has no Dice term. */
export interface DiceSums {
  intersection: number[];
  total: number[];
  pixels: number;
}

export const noSums = (classes: number): DiceSums => ({
  intersection: new Array(classes).fill(0),
  total: new Array(classes).fill(0),
  pixels: 0,
});

/** The weight that the running sums keep at each step. */
const DECAY = 0.95;

export const withBatch = (running: DiceSums, batch: DiceSums[]): DiceSums => {
  const blend = (pick: (sums: DiceSums) => number) =>
    batch.reduce((total, sums) => total + pick(sums), DECAY * pick(running));
  return {
    intersection: running.intersection.map((_, label) =>
      blend(({ intersection }) => intersection[label]),
    ),
    total: running.total.map((_, label) => blend(({ total }) => total[label])),
    pixels: blend(({ pixels }) => pixels),
  };
};

/** Bounds the weight of a class that recent batches lacked. */
const MIN_SHARE = 0.01;

/** The derivative of the Dice term by each class's probability, at a pixel that has it (1) or not (0). */
const diceDerivatives = ({ intersection, total, pixels }: DiceSums, truth: number) =>
  Float64Array.from(total, (own, label) => {
    if (own === 0) return 0;
    return (
      (2 * (intersection[label] / own - truth)) / (Math.max(own / pixels, MIN_SHARE) * total.length)
    );
  });

/** Keeps the sum of the odds finite. */
const MAX_LOG_ODDS = 30;

/**
 * Replaces each row of log-odds against the background with the loss's gradient, and returns the
 * rows' sums. A label is 0 for the background, or else a class counted from 1.
 */
export function lossGradient(
  context: Context,
  scores: Matrix,
  labels: Int32Array,
  running: DiceSums,
): DiceSums {
  const { data, rows, cols } = scores;
  const [whereTrue, whereFalse] = [1, 0].map((truth) => diceDerivatives(running, truth));
  const [intersection, total] = [new Float64Array(cols), new Float64Array(cols)];
  for (let at = 0; at < data.length; at++) if (data[at] > MAX_LOG_ODDS) data[at] = MAX_LOG_ODDS;
  context.backend.exponentiate(scores, 1);
  for (let row = 0, first = 0; row < rows; row++, first += cols) {
    const own = labels[row] - 1;
    let odds = 1;
    for (let k = 0; k < cols; k++) odds += data[first + k];
    let expected = 0;
    for (let k = 0; k < cols; k++) {
      const probability = data[first + k] / odds;
      data[first + k] = probability;
      total[k] += probability;
      expected += probability * (k === own ? whereTrue[k] : whereFalse[k]);
    }
    if (own >= 0) {
      intersection[own] += data[first + own];
      total[own]++;
    }
    for (let k = 0; k < cols; k++)
      data[first + k] *= 1 + (k === own ? whereTrue[k] : whereFalse[k]) - expected;
    if (own >= 0) data[first + own] -= 1;
  }
  return { intersection: [...intersection], total: [...total], pixels: rows };
}

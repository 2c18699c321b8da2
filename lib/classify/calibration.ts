// Turns one-against-rest scores into probabilities: a softmax over scale * score + offset, with a
// scale and an offset for each class. With one class against the background it is Platt's method.

import { type Matrix, sum } from '../maths/matrix.js';

/** The label of a row that belongs to no class. Its logit is always zero. */
export const BACKGROUND = -1;

export function softmax(logits: ArrayLike<number>, hasBackground: boolean): number[] {
  const values = Array.from(logits);
  const largest = values.reduce((a, b) => Math.max(a, b), hasBackground ? 0 : values[0]);
  const odds = values.map((logit) => Math.exp(logit - largest));
  const total = sum(odds) + (hasBackground ? Math.exp(-largest) : 0);
  return odds.map((value) => value / total);
}

/** How many rows have each label; the background's count comes first. */
export function countLabels(labels: Int32Array, classes: number): Float64Array {
  const counts = new Float64Array(classes + 1);
  for (const label of labels) counts[label + 1]++;
  return counts;
}

export interface Calibration {
  scales: Float64Array;
  offsets: Float64Array;
  /** The mean cross-entropy. */
  loss: number;
}

export interface CalibrationOptions {
  hasBackground: boolean;
  /** Whether every label counts equally, however few rows have it. */
  balance: boolean;
}

/** An SVM's margins are at ±1, where it is usually right about 9 times in 10. */
const USUAL_SCALE = 2;
/** How firmly scales are held to that, and offsets to zero, in rows' worth. */
const PRIOR_ROWS = 0.1;
const LEAST_SCALE = 0.05;
const odds = (logit: number) => Math.exp(Math.max(-30, Math.min(logit, 30)));
const limited = (step: number) => Math.max(-1, Math.min(step, 1));

/** Fits held-out scores, by Newton steps on one class at a time. */
export function calibrate(
  scores: Matrix,
  labels: Int32Array,
  options: CalibrationOptions,
): Calibration {
  const { data, rows, cols: classes } = scores;
  const counts = countLabels(labels, classes);
  const present = counts.filter(Boolean).length;
  const weights = counts.map((count) => (options.balance ? rows / (present * count) : 1));
  // As Platt did, doubt each label a little, so that separable scores do not claim certainty.
  const doubts = counts.map((count) => 1 / (count + 2));
  const rivals = Math.max(classes - 1 + Number(options.hasBackground), 1);

  const scales = new Float64Array(classes).fill(USUAL_SCALE);
  const offsets = new Float64Array(classes);
  const oddsOf = (row: number, c: number) => odds(scales[c] * data[row * classes + c] + offsets[c]);
  const totals = new Float64Array(rows);
  function recount(): void {
    for (let row = 0; row < rows; row++) {
      totals[row] = Number(options.hasBackground);
      for (let c = 0; c < classes; c++) totals[row] += oddsOf(row, c);
    }
  }

  /** Returns the size of the step. */
  function improve(c: number): number {
    let byScale = PRIOR_ROWS * (scales[c] - USUAL_SCALE);
    let byOffset = PRIOR_ROWS * offsets[c];
    let [scaleScale, scaleOffset, offsetOffset] = [PRIOR_ROWS, 0, PRIOR_ROWS];
    for (let row = 0; row < rows; row++) {
      const own = oddsOf(row, c);
      const label = labels[row] + 1;
      const score = data[row * classes + c];
      const probability = Math.min(own / totals[row], 1);
      const target = label === c + 1 ? 1 - doubts[label] : doubts[label] / rivals;
      const slope = weights[label] * (probability - target);
      const curvature = weights[label] * probability * (1 - probability);
      byScale += slope * score;
      byOffset += slope;
      scaleScale += curvature * score * score;
      scaleOffset += curvature * score;
      offsetOffset += curvature;
      totals[row] = Math.max(totals[row] - own, 1e-14);
    }
    const determinant = scaleScale * offsetOffset - scaleOffset ** 2;
    const wanted = limited((scaleOffset * byOffset - offsetOffset * byScale) / determinant);
    const scaleStep = Math.max(wanted, LEAST_SCALE - scales[c]);
    const offsetStep = limited(-(byOffset + scaleOffset * scaleStep) / offsetOffset);
    scales[c] += scaleStep;
    offsets[c] += offsetStep;
    for (let row = 0; row < rows; row++) totals[row] += oddsOf(row, c);
    return Math.abs(scaleStep) + Math.abs(offsetStep);
  }

  const sweeps = Math.max(5, Math.min(100, 4e6 / (rows * classes)));
  for (let sweep = 0, moved = 1; sweep < sweeps && moved > 1e-3; sweep++) {
    recount();
    moved = 0;
    for (let c = 0; c < classes; c++) moved = Math.max(moved, improve(c));
  }

  recount();
  let loss = 0;
  for (const [row, label] of labels.entries()) {
    const own = label === BACKGROUND ? 1 : oddsOf(row, label);
    loss += weights[label + 1] * Math.log(totals[row] / own);
  }
  return { scales, offsets, loss: loss / rows };
}

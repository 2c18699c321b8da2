// Turns one-against-rest scores into probabilities: a softmax over scale * score + offset, with a
// scale and an offset for each class. With one class against the background it is Platt's method.

import { argMax, type Matrix, range, sum } from '../base/matrix.js';
import { BACKGROUND, binaryLabels, countLabels } from './labels.js';

export function softmax(logits: ArrayLike<number>, hasBackground: boolean): number[] {
  const values = Array.from(logits);
  const largest = values.reduce((a, b) => Math.max(a, b), hasBackground ? 0 : values[0]);
  const odds = values.map((logit) => Math.exp(logit - largest));
  const total = sum(odds) + (hasBackground ? Math.exp(-largest) : 0);
  return odds.map((value) => value / total);
}

/** Classes that are not multi-label exclude each other, and their probabilities sum to 1. */
export const probabilitiesOf = (logits: ArrayLike<number>, isMultiLabel = false) =>
  isMultiLabel ? Array.from(logits, (logit) => 1 / (1 + Math.exp(-logit))) : softmax(logits, false);

/** The classes that a row is given, likeliest first. The background and absent labels have the logit 0. */
export function decide(
  logits: Float32Array,
  { hasBackground = false, isMultiLabel = false },
): number[] {
  if (isMultiLabel)
    return range(logits.length)
      .filter((at) => logits[at] > 0)
      .sort((a, b) => logits[b] - logits[a]);
  const best = argMax(logits);
  return hasBackground && logits[best] <= 0 ? [] : [best];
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
/** A class whose scores say nothing still keeps their order. */
const MIN_SCALE = 0.05;

/** Each class's scale and offset in turn, or a gradient or a step in those. */
type Pairs = Float64Array;

const isScale = (at: number) => at % 2 === 0;
const dot = (a: Pairs, b: Pairs) => a.reduce((total, value, at) => total + value * b[at], 0);
const along = (from: Pairs, length: number, step: Pairs) =>
  from.map((value, at) => value + length * step[at]);

/** The penalised cross-entropy, and its derivatives where it was last measured. */
class Objective {
  readonly #weights: Float64Array;
  readonly #smoothings: Float64Array;
  readonly #probabilities: Float32Array;

  constructor(
    private readonly scores: Matrix,
    private readonly labels: Int32Array,
    private readonly options: CalibrationOptions,
  ) {
    const counts = countLabels(labels, scores.cols);
    const even = scores.rows / counts.filter(Boolean).length;
    this.#weights = counts.map((count) => (options.balance ? even / count : 1));
    // Platt's label smoothing, so that separable scores do not claim certainty.
    this.#smoothings = counts.map((count) => 1 / (count + 2));
    this.#probabilities = new Float32Array(scores.rows * scores.cols);
  }

  /** `blocks` holds each class's own second derivatives: by scale, by both, and by offset. */
  measure(point: Pairs) {
    const { data, rows, cols: classes } = this.scores;
    const { hasBackground } = this.options;
    const rivals = Math.max(classes - 1 + Number(hasBackground), 1);
    const gaps = point.map((value, at) => (isScale(at) ? value - USUAL_SCALE : value));
    const gradient = gaps.map((gap) => PRIOR_ROWS * gap);
    const blocks = new Float64Array(3 * classes).map((_, at) => (at % 3 === 1 ? 0 : PRIOR_ROWS));
    const logits = new Float64Array(classes);
    const odds = new Float64Array(classes);
    let value = dot(gaps, gradient) / 2;
    let loss = 0;
    for (let row = 0, start = 0; row < rows; row++, start += classes) {
      let largest = hasBackground ? 0 : Number.NEGATIVE_INFINITY;
      for (let c = 0; c < classes; c++) {
        logits[c] = point[2 * c] * data[start + c] + point[2 * c + 1];
        largest = Math.max(largest, logits[c]);
      }
      let total = hasBackground ? Math.exp(-largest) : 0;
      for (let c = 0; c < classes; c++) {
        odds[c] = Math.exp(logits[c] - largest);
        total += odds[c];
      }
      const label = this.labels[row];
      const weight = this.#weights[label + 1];
      const smoothing = this.#smoothings[label + 1];
      const logTotal = largest + Math.log(total);
      value += weight * logTotal;
      loss += weight * (logTotal - (label === BACKGROUND ? 0 : logits[label]));
      for (let c = 0; c < classes; c++) {
        const score = data[start + c];
        const probability = odds[c] / total;
        const target = c === label ? 1 - smoothing : smoothing / rivals;
        const curvature = weight * probability * (1 - probability);
        this.#probabilities[start + c] = probability;
        value -= weight * target * logits[c];
        gradient[2 * c] += weight * (probability - target) * score;
        gradient[2 * c + 1] += weight * (probability - target);
        blocks[3 * c] += curvature * score * score;
        blocks[3 * c + 1] += curvature * score;
        blocks[3 * c + 2] += curvature;
      }
    }
    return { point, value, loss: loss / rows, gradient, blocks };
  }

  /** The Hessian-vector product. */
  hessianTimes(step: Pairs): Pairs {
    const { data, rows, cols: classes } = this.scores;
    const probabilities = this.#probabilities;
    const product = step.map((value) => PRIOR_ROWS * value);
    for (let row = 0, start = 0; row < rows; row++, start += classes) {
      let mean = 0;
      for (let c = 0; c < classes; c++) {
        mean += probabilities[start + c] * (step[2 * c] * data[start + c] + step[2 * c + 1]);
      }
      const weight = this.#weights[this.labels[row] + 1];
      for (let c = 0; c < classes; c++) {
        const rise = step[2 * c] * data[start + c] + step[2 * c + 1] - mean;
        const change = weight * probabilities[start + c] * rise;
        product[2 * c] += change * data[start + c];
        product[2 * c + 1] += change;
      }
    }
    return product;
  }
}

type Measured = ReturnType<Objective['measure']>;

/** The step that each class would take alone. A scale that presses on its bound stays there. */
function separateSteps({ point, gradient, blocks }: Measured, wanted: Pairs): Pairs {
  const steps = new Float64Array(point.length);
  for (let c = 0; 2 * c < point.length; c++) {
    const [byScale, byBoth, byOffset] = blocks.subarray(3 * c);
    const isHeld = point[2 * c] <= MIN_SCALE && gradient[2 * c] > 0;
    const pull = byOffset * wanted[2 * c] - byBoth * wanted[2 * c + 1];
    steps[2 * c] = isHeld ? 0 : pull / (byScale * byOffset - byBoth ** 2);
    steps[2 * c + 1] = (wanted[2 * c + 1] - byBoth * steps[2 * c]) / byOffset;
  }
  return steps;
}

/** Conjugate gradients stop at this share of the first squared residual: the next step refines it. */
const RESIDUAL_SHARE = 1e-3;
const MAX_CG_ITERATIONS = 20;

/** Newton's step, by conjugate gradients, so that its cost grows only linearly with the classes. */
function newtonStep(objective: Objective, here: Measured): Pairs {
  let rest: Pairs = here.gradient.map((value) => -value);
  let direction = separateSteps(here, rest);
  if (here.point.length === 2) return direction;
  let step: Pairs = new Float64Array(rest.length);
  let size = dot(rest, direction);
  const enough = RESIDUAL_SHARE * size;
  for (let turn = 0; turn < MAX_CG_ITERATIONS && size > enough; turn++) {
    const product = objective.hessianTimes(direction);
    const length = size / dot(direction, product);
    step = along(step, length, direction);
    rest = along(rest, -length, product);
    const separate = separateSteps(here, rest);
    direction = along(separate, dot(rest, separate) / size, direction);
    size = dot(rest, separate);
  }
  return step;
}

/** Bounds the work where a step must be shortened again and again. */
const MAX_MEASURES = 60;

/** A fall of the mean loss by less than this changes no probability that anybody reads. */
const TOLERANCE = 1e-6;

/** Fits held-out scores. */
export function calibrate(
  scores: Matrix,
  labels: Int32Array,
  options: CalibrationOptions,
): Calibration {
  const objective = new Objective(scores, labels, options);
  const bounded = (point: Pairs) =>
    point.map((value, at) => (isScale(at) ? Math.max(value, MIN_SCALE) : value));
  let here = objective.measure(
    new Float64Array(2 * scores.cols).map((_, at) => (isScale(at) ? USUAL_SCALE : 0)),
  );
  let step = newtonStep(objective, here);
  for (
    let turn = 0;
    turn < MAX_MEASURES && -dot(step, here.gradient) > TOLERANCE * scores.rows;
    turn++
  ) {
    const there = objective.measure(bounded(along(here.point, 1, step)));
    if (there.value < here.value) {
      here = there;
      step = newtonStep(objective, here);
    } else {
      step = step.map((value) => value / 4);
    }
  }
  const scales = here.point.filter((_, at) => isScale(at));
  return { scales, offsets: scales.map((_, c) => here.point[2 * c + 1]), loss: here.loss };
}

/** Platt's method, for one class against the rest. `positives` are its rows. */
export const calibrateBinary = (scores: Float32Array, positives: Int32Array, balance: boolean) =>
  calibrate(
    { data: scores, rows: scores.length, cols: 1 },
    binaryLabels(positives, scores.length),
    {
      hasBackground: true,
      balance,
    },
  );

// Outputs that keep where the features lie within each word, and not only how many there are.
// With r a feature's vote for word k, and sums over the features:
//
//   VLAD (Jégou et al.)                      sum r (x - μ)
//   Fisher vector (Perronnin et al., 2010)   sum r (x - μ) / σ / sqrt(π), for every word, and then
//                                            sum r ((x - μ)² / σ² - 1) / sqrt(2 π), for every word
//
// Both then take signed square roots, and are scaled to a fixed length.

import type { Moments } from '../backend/backend.js';
import type { Context } from '../runtime/context.js';
import type { Mixture } from './mixture.js';

interface Normalisation {
  squareRoots: boolean;
  /** The length of the result, unless it is zero. */
  scale: number;
}

/**
 * A word with less mass is empty: this is below any real vote, and above float32's running-sum
 * error.
 */
const NO_MASS = 1e-4;

/** A word that is this rare is left out of a Fisher vector, which it would swamp. */
const MIN_WEIGHT = 1e-6;

function normalise(values: Float32Array, { squareRoots, scale }: Normalisation): void {
  let squares = 0;
  for (let at = 0; at < values.length; at++) {
    squares += squareRoots ? Math.abs(values[at]) : values[at] * values[at];
  }
  const factor = squares > 0 ? scale / Math.sqrt(squares) : 0;
  for (let at = 0; at < values.length; at++) {
    // x / sqrt(|x|) is the signed square root, without a branch that would be unpredictable.
    const root = squareRoots ? Math.sqrt(Math.abs(values[at])) + 1e-30 : 1;
    values[at] *= factor / root;
  }
}

/** `moments` may hold several vectors' words; this one's begin at `firstWord`. */
function writeVlad(
  _: Context,
  { means }: Pick<Mixture, 'means'>,
  { mass, first }: Moments<Float32Array | Float64Array>,
  firstWord: number,
  normalisation: Normalisation,
  out: Float32Array,
): void {
  const { rows, cols } = means;
  out.set(first.subarray(firstWord * cols, (firstWord + rows) * cols));
  for (let word = 0; word < rows; word++) {
    if (mass[firstWord + word] < NO_MASS) out.fill(0, word * cols, (word + 1) * cols);
  }
  normalise(out, normalisation);
}

/** As {@link writeVlad}. */
function writeFisherVector(
  context: Context,
  { means, variances, weights }: Mixture,
  { mass, first, second }: Moments<Float32Array | Float64Array>,
  firstWord: number,
  normalisation: Normalisation,
  out: Float32Array,
): void {
  const { rows, cols } = means;
  const inverse = context.derived(variances, () =>
    variances.data.map((value) => 1 / Math.sqrt(value)),
  );
  const [offset, half] = [firstWord * cols, rows * cols];
  for (let word = 0; word < rows; word++) {
    const votes = mass[firstWord + word];
    const gain = votes < NO_MASS || weights[word] < MIN_WEIGHT ? 0 : 1 / Math.sqrt(weights[word]);
    for (let at = word * cols; at < (word + 1) * cols; at++) {
      out[at] = gain * first[offset + at] * inverse[at];
      out[half + at] =
        gain * Math.SQRT1_2 * (second[offset + at] * inverse[at] * inverse[at] - votes);
    }
  }
  normalise(out, normalisation);
}

/** For each kind of vector: how many numbers it has for each number of the means, and its writer. */
export const RESIDUALS = {
  vlad: { orders: 1, write: writeVlad },
  fisher: { orders: 2, write: writeFisherVector },
};
export type ResidualKind = keyof typeof RESIDUALS;

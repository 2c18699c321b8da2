// A perceptron with one hidden layer of rectified units, trained by AdamW (Loshchilov and Hutter, 2019).

import type { Affine, CellGrid } from '../backend/backend.js';
import { type Matrix, rowOf, zeros } from '../base/matrix.js';
import { Random } from '../base/random.js';
import type { Context } from '../runtime/context.js';

export interface Perceptron {
  hidden: Affine;
  output: Affine;
}

/** A matrix product is a convolution with a window of one cell. */
const asLayer = (layer: Affine, isRectified: boolean) => ({ ...layer, side: 1, isRectified });

const asGrid = ({ data, rows, cols }: Matrix): CellGrid => ({
  data,
  columns: rows,
  rows: 1,
  depth: cols,
});

/** The results are scratch memory. */
export function applyPerceptron(context: Context, { hidden, output }: Perceptron, rows: Matrix) {
  const units = context.matrix('hidden units', rows.rows, hidden.bias.length);
  const outputs = context.matrix('perceptron outputs', rows.rows, output.bias.length);
  context.backend.convolve(asLayer(hidden, true), asGrid(rows), units.data);
  context.backend.convolve(asLayer(output, false), asGrid(units), outputs.data);
  return { units, outputs };
}

export interface PerceptronOptions {
  units: number;
  outputs: number;
  /** How many batches it learns from. */
  steps: number;
  seed: number;
}

export interface Examples {
  /** The length of a row. */
  inputs: number;
  /**
   * Writes a random example into `row`. Returns a function that turns the outputs for it into the
   * gradient of its loss, in place.
   */
  draw(row: Float32Array, random: Random): (outputs: Float32Array) => void;
}

const BATCH = 128;

/** The rate falls linearly to zero. */
const ADAM = { rate: 0.005, decay: 0.3, meanMemory: 0.9, squareMemory: 0.99, epsilon: 1e-6 };

/** Gives an array for the gradient of `values`, and a function that takes step number `step` down it. */
function optimiserOf(values: Float32Array) {
  const [gradient, mean, square] = [0, 1, 2].map(() => new Float32Array(values.length));
  const { decay, meanMemory, squareMemory, epsilon } = ADAM;
  function descend(step: number, rate: number): void {
    const scale = Math.sqrt(1 - squareMemory ** step) / (1 - meanMemory ** step);
    for (let at = 0; at < values.length; at++) {
      mean[at] = meanMemory * mean[at] + (1 - meanMemory) * gradient[at];
      square[at] = squareMemory * square[at] + (1 - squareMemory) * gradient[at] * gradient[at];
      values[at] -=
        rate * ((scale * mean[at]) / (Math.sqrt(square[at]) + epsilon) + decay * values[at]);
    }
  }
  return { gradient, descend };
}

function randomLayer(inputs: number, outputs: number, gain: number, random: Random): Affine {
  const weights = zeros(inputs, outputs);
  weights.data.set(weights.data.map(() => (gain * random.normal()) / Math.sqrt(inputs)));
  return { weights, bias: new Float32Array(outputs) };
}

/** The inputs should be about zero on average, and of order one. */
export function fitPerceptron(
  context: Context,
  { inputs, draw }: Examples,
  options: PerceptronOptions,
): Perceptron {
  const { backend } = context;
  const random = new Random(options.seed);
  const hidden = randomLayer(inputs, options.units, 1, random);
  const output = randomLayer(options.units, options.outputs, 0.1, random);
  const optimisers = [hidden, output].flatMap(({ weights, bias }) =>
    [weights.data, bias].map(optimiserOf),
  );
  const [ofHidden, ofOutput] = [0, 2].map((at) => ({
    weights: optimisers[at].gradient,
    bias: optimisers[at + 1].gradient,
  }));
  const batch = zeros(BATCH, inputs);
  const ofUnits = new Float32Array(BATCH * options.units);
  for (let step = 1; step <= options.steps; step++) {
    const losses = Array.from({ length: BATCH }, (_, row) => draw(rowOf(batch, row), random));
    const { units, outputs } = applyPerceptron(context, { hidden, output }, batch);
    for (const [row, toGradient] of losses.entries()) toGradient(rowOf(outputs, row));
    backend.backpropagate(asLayer(output, false), asGrid(units), outputs.data, outputs.data, {
      ...ofOutput,
      input: ofUnits,
    });
    backend.backpropagate(asLayer(hidden, true), asGrid(batch), units.data, ofUnits, ofHidden);
    for (const { descend } of optimisers) descend(step, ADAM.rate * (1 - step / options.steps));
  }
  return { hidden, output };
}

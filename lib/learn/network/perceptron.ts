// Trains a perceptron on one thread, from examples that the caller draws.

import type { Convolution } from '../../backend/backend.js';
import { range, rowOf, zeros } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import type { Context } from '../../runtime/context.js';
import { descend, type Schedule } from './muon.js';
import { asGrid, type LayerShape, Network } from './network.js';
import { countParameters, initialise, layersIn } from './parameters.js';

/**
 * Writes a random example into `row`, whose numbers should be about zero on average, and of order
 * one. Returns a function that turns the outputs for it into the gradient of its loss, in place.
 */
type Draw = (row: Float32Array, random: Random) => (outputs: Float32Array) => void;

const BATCH = 512;

export function fitPerceptron(
  context: Context,
  shapes: LayerShape[],
  draw: Draw,
  { seed, ...schedule }: Schedule & { seed: number },
): Convolution[] {
  const random = new Random(seed);
  const count = countParameters(shapes);
  const [parameters, gradients] = [new Float32Array(count), new Float32Array(2 * count)];
  const network = new Network(context, 'perceptron', layersIn(parameters, shapes));
  initialise(network.layers, random);
  const batch = zeros(BATCH, shapes[0].inputs);
  for (let step = 0; step < schedule.steps; step++) {
    const losses = range(BATCH).map((row) => draw(rowOf(batch, row), random));
    const { output, back } = network.sequence(asGrid(batch));
    const gradient = { data: output.data.slice(), rows: BATCH, cols: output.depth };
    for (const [row, toGradient] of losses.entries()) toGradient(rowOf(gradient, row));
    back(gradient.data, layersIn(gradients.subarray(count), shapes));
    descend(context, { shapes, parameters, gradients, ...schedule }, step);
  }
  return network.layers;
}

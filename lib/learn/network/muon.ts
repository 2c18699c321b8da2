// Muon (Jordan et al., 2024): gradient descent with Nesterov momentum, in which each layer's update
// is first orthogonalised. All its singular values are then near 1, so rare directions learn as fast
// as common ones.

import { asRow, type Matrix, transpose } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';
import { asGrid, type LayerShape } from './network.js';
import { matricesIn } from './parameters.js';

const MOMENTUM = 0.9;
/** The learning rate rises to its peak over this share of the steps, and then falls to zero. */
const WARM_UP = 0.1;

/** x -> a x + b x³ + c x⁵, which five times over takes any x from 0.002 to 1 into 0.7 to 1.2. */
const NEWTON_SCHULZ = { a: 3.4445, b: -4.775, c: 2.0315, iterations: 5 };

/** A matrix product is a convolution with a window of one cell. */
const asLayer = (context: Context, weights: Matrix) => ({
  weights,
  bias: context.floats('no bias', weights.cols).fill(0),
  side: 1,
  isRectified: false,
});

function multiply(context: Context, name: string, left: Matrix, right: Matrix): Matrix {
  const out = context.matrix(name, left.rows, right.cols);
  context.backend.convolve(asLayer(context, right), asGrid(left), out.data);
  return out;
}

/** XᵀX, which is the gradient of such a layer's weights when its input and its gradient are both X. */
function gramOf(context: Context, x: Matrix): Matrix {
  const gram = context.matrix('gram', x.cols, x.cols);
  const out = { weights: gram.data, bias: context.floats('column sums', x.cols) };
  context.backend.backpropagate(asLayer(context, gram), asGrid(x), x.data, x.data, out);
  return gram;
}

/**
 * The iteration is X <- X p(XᵀX). It is run on the small matrix XᵀX, and X is multiplied only once,
 * by the product of the factors. The result may be scratch memory.
 */
export function orthogonalise(context: Context, x: Matrix): Matrix {
  if (x.cols > x.rows) return transpose(orthogonalise(context, transpose(x)));
  const { a, b, c, iterations } = NEWTON_SCHULZ;
  const size = x.cols;
  let gram = gramOf(context, x);
  let product = context.matrix('product 1', size, size);
  product.data.fill(0);
  let trace = 0;
  for (let at = 0; at < size * size; at += size + 1) trace += gram.data[at];
  if (trace < 1e-30) return x;
  for (let at = 0; at < size * size; at += size + 1) product.data[at] = trace ** -0.5;
  for (let at = 0; at < size * size; at++) gram.data[at] /= trace;

  for (let turn = 0; turn < iterations; turn++) {
    const factor = multiply(context, 'factor', gram, gram);
    for (let at = 0; at < size * size; at++)
      factor.data[at] = b * gram.data[at] + c * factor.data[at];
    for (let at = 0; at < size * size; at += size + 1) factor.data[at] += a;
    product = multiply(context, `product ${turn % 2}`, product, factor);
    if (turn + 1 < iterations)
      gram = multiply(context, 'gram', multiply(context, 'half', factor, gram), factor);
  }
  return multiply(context, 'orthogonal', x, product);
}

/** The weighted sum of the equal parts of an array. The result is scratch memory. */
function combine(context: Context, name: string, parts: Float32Array, weights: number[]) {
  const out = context.matrix(name, 1, parts.length / weights.length);
  const filter = { firsts: Int32Array.of(0), weights: asRow(Float32Array.from(weights)) };
  context.backend.filterLines(asRow(parts), out.cols, filter, out);
  return out.data;
}

export interface Schedule {
  steps: number;
  peakRate: number;
  /** The share of each parameter that a step removes, for each unit of the learning rate. */
  weightDecay: number;
}

export interface Descent extends Schedule {
  shapes: LayerShape[];
  parameters: Float32Array;
  /** The momentum, and then the gradient of each sample of a batch, each as long as the parameters. */
  gradients: Float32Array;
}

/** Updates the parameters and the momentum in place. */
export function descend(context: Context, descent: Descent, step: number): void {
  const { shapes, parameters, gradients, steps, peakRate, weightDecay } = descent;
  const rate =
    peakRate * Math.min((step + 1) / steps / WARM_UP, (1 - step / steps) / (1 - WARM_UP));
  const weights = [MOMENTUM, ...new Array(gradients.length / parameters.length - 1).fill(1)];
  gradients.set(combine(context, 'momentum', gradients, weights));
  // Nesterov's update is the same sum again, from the new momentum.
  const update = combine(context, 'momentum', gradients, weights);

  const terms = context.floats('terms', 2 * parameters.length);
  terms.set(parameters);
  const orthogonal = matricesIn(terms.subarray(parameters.length), shapes);
  for (const [layer, matrix] of matricesIn(update, shapes).entries())
    orthogonal[layer].data.set(orthogonalise(context, matrix).data);
  parameters.set(combine(context, 'parameters', terms, [1 - rate * weightDecay, -rate]));
}

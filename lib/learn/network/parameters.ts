// The numbers of several layers in one array. Each layer is a matrix, whose last row is its bias.

import type { Convolution } from '../../backend/backend.js';
import { type Matrix, sum } from '../../base/matrix.js';
import type { Random } from '../../base/random.js';
import type { LayerShape } from './network.js';

const rowsOf = ({ side, inputs }: LayerShape) => side * side * inputs + 1;

export const countParameters = (shapes: LayerShape[]) =>
  sum(shapes.map((shape) => rowsOf(shape) * shape.outputs));

/** Views of `parameters`. */
export function matricesIn(parameters: Float32Array, shapes: LayerShape[]): Matrix[] {
  let end = 0;
  return shapes.map((shape) => {
    const [start, rows, cols] = [end, rowsOf(shape), shape.outputs];
    end += rows * cols;
    return { data: parameters.subarray(start, end), rows, cols };
  });
}

/** Views of `parameters`. */
export const layersIn = (parameters: Float32Array, shapes: LayerShape[]): Convolution[] =>
  matricesIn(parameters, shapes).map(({ data, rows, cols }, index) => ({
    weights: { data: data.subarray(0, -cols), rows: rows - 1, cols },
    bias: data.subarray(-cols),
    side: shapes[index].side,
    isRectified: shapes[index].isRectified,
  }));

/** Weights have a variance of 1 / inputs. A last layer starts near zero, so that no class is favoured. */
export function initialise(layers: Convolution[], random: Random): void {
  for (const { weights, isRectified } of layers) {
    const deviation = (isRectified ? 1 : 0.1) / Math.sqrt(weights.rows);
    weights.data.set(weights.data.map(() => deviation * random.normal()));
  }
}

/** Changes a layer that reads gain (x - mean) into one that reads x. */
export function absorbScale({ weights, bias }: Convolution, mean: Float32Array, gain = 1): void {
  for (let at = 0; at < weights.data.length; at++) {
    weights.data[at] *= gain;
    bias[at % weights.cols] -= weights.data[at] * mean[Math.floor(at / weights.cols)];
  }
}

export const haveShapes = (layers: Convolution[], shapes: LayerShape[]) =>
  layers.length === shapes.length &&
  shapes.every(({ inputs, outputs, side }, index) => {
    const { weights, bias, ...layer } = layers[index];
    const isAsWide = weights.cols === outputs && bias.length === outputs;
    return isAsWide && layer.side === side && weights.rows === side * side * inputs;
  });

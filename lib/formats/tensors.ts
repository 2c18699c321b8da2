// Schemas for the arrays in a stored document.

import { types } from 'node:util';
import { z } from 'zod';
import { integer } from '../base/options.js';

/** Whether every value is finite and at least `min`. */
export function allFrom(values: Float32Array, min: number): boolean {
  for (let index = 0; index < values.length; index++) {
    if (!(values[index] >= min && values[index] < Number.POSITIVE_INFINITY)) return false;
  }
  return true;
}

export const count = integer(1, 2 ** 31 - 1);
export const vector = z.custom<Float32Array>(
  (value) => types.isFloat32Array(value) && allFrom(value, -Number.MAX_VALUE),
);
export const matrix = z
  .object({ data: vector, rows: count, cols: count })
  .refine(({ data, rows, cols }) => data.length === rows * cols);

export const affine = z
  .object({ weights: matrix, bias: vector })
  .refine(({ weights, bias }) => bias.length === weights.cols);

/** A network's convolutions, whose shapes the caller checks. */
export const layers = z.array(
  z.object({ weights: matrix, bias: vector, side: count, isRectified: z.boolean() }),
);

// Checks callers' matrices, and brings their rows to the threads.

import { types } from 'node:util';
import { z } from 'zod';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import {
  blocksOf,
  FLOATS_PER_MEGABYTE,
  MAX_MAGNITUDE,
  type Matrix,
  rowOf,
} from '../base/matrix.js';
import { MAX_ELEMENTS } from '../runtime/context.js';
import { stackRows } from '../runtime/shared.js';

export interface Shape {
  rows?: number;
  cols?: number;
}

/** Returns only a matrix's own three fields, once they agree with each other and with `shape`. */
export function checkMatrix(name: string, matrix: Matrix, shape: Shape = {}): Matrix {
  const { data, rows, cols } = matrix ?? {};
  const refuse = (what: string, expected: string, received: unknown) =>
    invalid(`${name}${what}`, expected, received, 'INVALID_DATA');
  if (!types.isFloat32Array(data)) {
    throw refuse('', '{ data: Float32Array, rows, cols }', matrix);
  }
  if (!Number.isInteger(rows) || rows < 0) throw refuse('.rows', 'a count', rows);
  if (!Number.isInteger(cols) || cols < 1) throw refuse('.cols', 'a positive integer', cols);
  if (rows !== (shape.rows ?? rows)) throw refuse('.rows', `${shape.rows}`, rows);
  if (cols !== (shape.cols ?? cols)) throw refuse('.cols', `${shape.cols}`, cols);
  checkSize(name, rows, cols);
  if (data.length !== rows * cols) throw refuse('.data.length', `${rows} x ${cols}`, data.length);
  return { data, rows, cols };
}

export function checkSize(name: string, rows: number, cols: number): void {
  if (rows * cols <= MAX_ELEMENTS) return;
  const expected = `at most ${MAX_ELEMENTS} numbers`;
  throw invalid(name, expected, `${rows} x ${cols}`, 'INVALID_DATA');
}

export function badRow(name: string, row: number): HyperfeaturesError {
  const message = `Row ${row} of ${name} holds NaN, an infinity or a value beyond ±1e15`;
  return new HyperfeaturesError('INVALID_DATA', message);
}

/** Throws for the first row that holds a value which the kernels cannot use. */
export function checkFinite(name: string, matrix: Matrix, firstRow = 0): void {
  for (let row = 0; row < matrix.rows; row++) {
    const isUsable = rowOf(matrix, row).every((value) => Math.abs(value) <= MAX_MAGNITUDE);
    if (!isUsable) throw badRow(name, firstRow + row);
  }
}

export function checkAttached({ data, rows, cols }: Matrix): void {
  if (data.length === rows * cols) return;
  throw new HyperfeaturesError('INVALID_DATA', 'The rows were transferred away during the call');
}

/** Views of consecutive blocks of `size` rows, each with the index of its first row. */
export const numberedBlocks = (matrix: Matrix, size: number) =>
  blocksOf(matrix, size).map((rows, index) => ({ rows, first: index * size }));

/** The rows in shared memory, copied unless they are there already. Recycle them afterwards. */
export async function sharedRows(matrix: Matrix): Promise<Matrix> {
  if (types.isSharedArrayBuffer(matrix.data.buffer)) return matrix;
  // Even inline the rows are copied, because the caller may transfer them away.
  const copy = await stackRows(
    blocksOf(matrix, Math.ceil(FLOATS_PER_MEGABYTE / matrix.cols)),
  ).catch(() => matrix);
  checkAttached(matrix);
  return copy;
}

/** The option of the calls whose results are large. */
export interface IntoOptions {
  /** A buffer to write the result into. Reusing one in a loop spares the garbage collector. */
  into?: Float32Array;
}

export const intoShape = {
  into: z.custom<Float32Array>(types.isFloat32Array, 'a Float32Array').optional(),
};

/** The start of `into`, or new memory. */
export function resultIn(into: Float32Array | undefined, length: number): Float32Array {
  if (!into) return new Float32Array(length);
  if (into.length >= length) return into.subarray(0, length);
  throw invalid('into', `at least ${length} numbers long`, into.length);
}

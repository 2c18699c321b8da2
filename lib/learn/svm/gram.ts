// Rows that are wider than they are many are cheaper to solve through their products with each other.

import { type Matrix, range, rowOf, sliceRows, transpose } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { sharedMatrix } from '../../runtime/shared.js';
import { gainOf, type LevelColumns, type LevelUse } from './problems.js';

/** The most rows in a Gram matrix, which then takes 64 MB. */
export const GRAM_ROWS = 4096;

const TILE = { rows: 256, cols: 512 };

/** The most multiply-adds in an operation. */
const MAX_OPERATION_COST = 4e9;

function tileOf(context: Context, rows: Matrix, first: number, start: number, end: number): Matrix {
  const tile = context.matrix('tile', Math.min(TILE.rows, rows.rows - first), end - start);
  for (let row = 0; row < tile.rows; row++) {
    tile.data.set(rowOf(rows, first + row).subarray(start, end), row * tile.cols);
  }
  return tile;
}

/** Adds, over some columns, the products of one tile of rows with itself and with the later ones. */
const addProducts = defineOperation(
  import.meta.url,
  'add products',
  (
    context,
    input: { rows: Matrix; gram: Matrix; first: number; start: number; end: number; gain: number },
  ) => {
    const { rows, gram, first, gain } = input;
    for (let start = input.start; start < input.end; start += TILE.cols) {
      const end = Math.min(start + TILE.cols, input.end);
      const weights = transpose(tileOf(context, rows, first, start, end));
      const packed = context.backend.packAffine({ weights, bias: new Float32Array(weights.cols) });
      for (let other = first; other < rows.rows; other += TILE.rows) {
        const tile = tileOf(context, rows, other, start, end);
        const products = context.matrix('products', tile.rows, weights.cols);
        context.backend.applyAffine(packed, tile, products);
        for (let row = 0, at = 0; row < products.rows; row++) {
          const to = (other + row) * gram.cols + first;
          for (let col = 0; col < products.cols; col++)
            gram.data[to + col] += gain * products.data[at++];
        }
      }
    }
  },
);

/** For each depth, the products of the rows over its columns: only on and below the diagonal. */
export async function gramsOf(job: Job, rows: Matrix, layout: LevelColumns[]): Promise<Matrix[]> {
  const grams: Matrix[] = [];
  const step = TILE.cols * Math.ceil(MAX_OPERATION_COST / (TILE.rows * TILE.cols * rows.rows));
  for (const { depth, start: begin, end, gain = 1 } of layout) {
    grams[depth] ??= sharedMatrix(rows.rows, rows.rows);
    for (let start = begin; start < end; start += step) {
      const part = { rows, gram: grams[depth], gain, start, end: Math.min(start + step, end) };
      const tiles = range(Math.ceil(rows.rows / TILE.rows));
      await job.all(
        addProducts,
        tiles.map((tile) => ({ ...part, first: tile * TILE.rows })),
      );
    }
  }
  return grams;
}

const mix = defineOperation(
  import.meta.url,
  'mix',
  (_, input: { grams: Matrix[]; gains: number[]; out: Matrix }) => {
    const { grams, gains } = input;
    const { data, rows } = input.out;
    for (let row = 0; row < rows; row++) {
      for (let col = 0; col <= row; col++) {
        let total = 0;
        for (let depth = 0; depth < grams.length; depth++)
          total += gains[depth] * grams[depth].data[row * rows + col];
        data[row * rows + col] = total;
        data[col * rows + row] = total;
      }
    }
  },
);

/** Writes the whole Gram matrix of one use of the levels. */
export const mixGrams = (job: Job, grams: Matrix[], use: LevelUse, out: Matrix) =>
  job.run(mix, { grams, gains: grams.map((_, depth) => gainOf(use, depth)), out });

/** Turns a solution's multipliers into the weights of the columns. */
export const weightsFromDual = defineOperation(
  import.meta.url,
  'weights from dual',
  (
    _,
    input: {
      rows: Matrix;
      alphas: Float32Array;
      costs: Float32Array;
      gains?: Float32Array;
      weights: Float32Array;
    },
  ) => {
    const { rows, alphas, costs, gains, weights } = input;
    const width = weights.length - 1;
    for (let row = 0; row < rows.rows; row++) {
      const factor = Math.sign(costs[row]) * alphas[row];
      if (factor === 0) continue;
      const { data } = sliceRows(rows, row, row + 1);
      for (let col = 0; col < width; col++) weights[col] += factor * data[col];
      weights[width] += factor;
    }
    for (let col = 0; gains && col < width; col++) weights[col] *= gains[col];
  },
);

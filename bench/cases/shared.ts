// Sizes, labels and reductions that several families of cases have in common.

import type { BackendName } from 'hyperfeatures';
import type { Matrix } from 'hyperfeatures/kernels';
import { sliceRows, sum } from '../../dist/base/matrix.js';
import { sharedFloats } from '../../dist/runtime/shared.js';
import type { Tier } from '../harness/case.ts';

/** The descriptors of one 320x240 image, near enough. */
export const ROWS_OF_AN_IMAGE = 2800;

export const WORD_SWEEP = [16, 1024, 4096];

export interface Shape {
  count: number;
  k: number;
  /** Default: as wide as the data. */
  width?: number;
}

/** 200 words as the headline, then a sweep of the words and one of the dimensions. */
export function shapes(count: number, sweepCount = count): Record<Tier, Shape[]> {
  return {
    headline: [{ count, k: 200 }],
    sweep: [
      ...WORD_SWEEP.map((k) => ({ count: sweepCount, k })),
      ...[8, 32, 512].map((width) => ({ count: sweepCount, k: 200, width })),
    ],
  };
}

export interface Clustering {
  rows: Matrix;
  k: number;
}

export const labelOf = ({ rows, k }: Clustering) => `${rows.rows} x ${rows.cols}, k=${k}`;

/** The multiply-adds of scoring every row against every word, with one for each dimension. */
export const productsOf = ({ rows, k }: Clustering) => rows.rows * rows.cols * k;

/** About a second of the fallback. */
const FALLBACK_PRODUCTS = 5e8;

/** With fewer, the cost of each round's update would show, and be scaled up unfairly. */
const MIN_ROWS = 1000;

/** Keeps as many rows as the fallback can pass over `passes` times in about that time. */
export function fewerRows<Input extends Clustering>(input: Input, passes = 1) {
  const affordable = (input.rows.rows * FALLBACK_PRODUCTS) / (passes * productsOf(input));
  const rows = sliceRows(input.rows, 0, Math.max(Math.ceil(affordable), MIN_ROWS));
  return { input: { ...input, rows }, share: rows.rows / input.rows.rows };
}

/** Keeps the first few images. Where they differ in size, `areas` weighs them. */
export function fewerImages<Input extends { images: unknown[]; areas?: number[] }>(
  input: Input,
  count = 4,
) {
  const images = input.images.slice(0, count);
  const areas = input.areas ?? input.images.map(() => 1);
  return { input: { ...input, images }, share: sum(areas.slice(0, count)) / sum(areas) };
}

export const countImages = ({ images }: { images: unknown[] }) => images.length;

/** A result's memory for each backend, which every call reuses, as VLFeat's callers do. */
export function reusable(length: number) {
  const memory = { native: sharedFloats(length), typescript: sharedFloats(length) };
  return { into: (backend: BackendName) => memory[backend] };
}

export const NEW_MEMORY = 'native, without `into`';

// Ways to compare a contender's answer with the native backend's.

import type { Quality } from './case.ts';

/** Joins arrays end to end, as the peers do with a list of them. */
export function joined(parts: Float32Array[]): Float32Array {
  const whole = new Float32Array(parts.reduce((length, part) => length + part.length, 0));
  let end = 0;
  for (const part of parts) {
    whole.set(part, end);
    end += part.length;
  }
  return whole;
}

/** The mean cosine between rows of `width` numbers, leaving out those that are zero in `native`. */
function meanCosine(answer: Float32Array, native: Float32Array, width: number): number {
  let total = 0;
  let rows = 0;
  for (let start = 0; start < answer.length; start += width) {
    let product = 0;
    let answerSquared = 0;
    let nativeSquared = 0;
    for (let at = start; at < start + width; at++) {
      product += answer[at] * native[at];
      answerSquared += answer[at] ** 2;
      nativeSquared += native[at] ** 2;
    }
    if (nativeSquared === 0) continue;
    total += answerSquared === 0 ? 0 : product / Math.sqrt(answerSquared * nativeSquared);
    rows++;
  }
  return total / rows;
}

export function cosineOfRows<Input, Result>(
  flatten: (result: Result) => Float32Array,
  width: (input: Input) => number,
): Quality<Input, Result> {
  const name = 'mean cosine to native';
  return {
    name,
    isRowByRow: true,
    flatten,
    score: (answer, native, input) => meanCosine(answer, native, width(input)),
  };
}

export const sameLabels: Quality<unknown, Int32Array> = {
  name: 'labels as native',
  flatten: (labels) => Float32Array.from(labels),
  score: (answer, native) =>
    answer.filter((label, row) => label === native[row]).length / native.length,
};

import type { Matrix } from '../../base/matrix.js';
import type { Filter } from '../backend.js';

export function filterLines(
  source: Matrix,
  depth: number,
  { firsts, weights }: Filter,
  out: Matrix,
): void {
  for (let line = 0, to = 0; line < source.rows; line++) {
    for (let element = 0; element < weights.rows; element++) {
      const from = line * source.cols + firsts[element] * depth;
      for (let at = from; at < from + depth; at++) {
        let total = 0;
        for (let tap = 0; tap < weights.cols; tap++)
          total += weights.data[element * weights.cols + tap] * source.data[at + tap * depth];
        out.data[to++] = total;
      }
    }
  }
}

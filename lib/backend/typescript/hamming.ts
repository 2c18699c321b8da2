import type { IntegerMatrix } from '../backend.js';

function bitsIn(value: number): number {
  const pairs = value - ((value >>> 1) & 0x55555555);
  const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

export function matchCodes(
  queries: IntegerMatrix,
  entries: IntegerMatrix,
  scans: IntegerMatrix,
  maxDistance: number,
  out: IntegerMatrix,
): number {
  let count = 0;
  for (let scan = 0; scan < 3 * scans.rows; scan += 3) {
    const query = scans.data[scan];
    const head = queries.data[query * queries.cols];
    const tail = queries.data[query * queries.cols + 1];
    for (let entry = scans.data[scan + 1]; entry < scans.data[scan + 2]; entry++) {
      const at = entry * entries.cols;
      const distance = bitsIn(head ^ entries.data[at]) + bitsIn(tail ^ entries.data[at + 1]);
      if (distance <= maxDistance && count < out.rows)
        out.data.set([query, entry, distance], 3 * count++);
    }
  }
  return count;
}

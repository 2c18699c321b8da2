// A keypoint is four integers: the two halves of its binary code, its pose, and a mask of the
// code's doubtful bits.

import type { Context } from '../runtime/context.js';

export const KEYPOINT = { head: 0, tail: 1, pose: 2, doubts: 3, length: 4 } as const;
export const CODE_BITS = 64;

/** How many bits are doubtful, which noise would flip first, and among how many leading ones. */
export const DOUBTS = 3;
const DOUBTFUL_BITS = 22;
/** A float's bits without its sign, and without the last five, which can then hold a shift. */
const MAX_MARGIN = 0x7fffffe0;
/** A value is positive only past this share of their mean size, so symmetry gives steady bits. */
const DEAD_ZONE = 0.01;

// The signs and the order of floats are read from their bits: a branch on either is unpredictable.
const margins = new Float32Array(CODE_BITS);
const marginBits = new Int32Array(margins.buffer);

/** A mask of the three leading bits with the smallest margins. */
function doubtsOf(): number {
  let first = MAX_MARGIN;
  let second = MAX_MARGIN;
  let third = MAX_MARGIN;
  for (let bit = 0; bit < DOUBTFUL_BITS; bit++) {
    const key = (marginBits[bit] & MAX_MARGIN) | (31 - bit);
    third = Math.min(third, Math.max(second, key));
    second = Math.min(second, Math.max(first, key));
    first = Math.min(first, key);
  }
  return (1 << first) | (1 << second) | (1 << third);
}

/** Writes a keypoint whose code has a bit for each of `columns`: whether that value is positive. */
export function writeKeypoint(
  values: Float32Array,
  columns: Int32Array,
  pose: number,
  out: Int32Array,
  at: number,
): void {
  let zero = 0;
  for (let bit = 0; bit < DOUBTFUL_BITS; bit++) zero += Math.abs(values[columns[bit]]);
  zero *= DEAD_ZONE / DOUBTFUL_BITS;
  for (let bit = 0; bit < CODE_BITS; bit++) margins[bit] = zero - values[columns[bit]];
  let head = 0;
  let tail = 0;
  for (let bit = 0; bit < 32; bit++) {
    head = (head << 1) | (marginBits[bit] >>> 31);
    tail = (tail << 1) | (marginBits[bit + 32] >>> 31);
  }
  out[at + KEYPOINT.head] = head;
  out[at + KEYPOINT.tail] = tail;
  out[at + KEYPOINT.pose] = pose;
  out[at + KEYPOINT.doubts] = doubtsOf();
}

export function joinKeypoints(first: Int32Array, second: Int32Array): Int32Array {
  const joined = new Int32Array(first.length + second.length);
  joined.set(first);
  joined.set(second, first.length);
  return joined;
}

const asRows = (data: Int32Array, cols: number) => ({ data, rows: data.length / cols, cols });

/**
 * As `Backend.matchCodes`, for lists of keypoints and of scans. The result is scratch memory, and
 * has at most `capacity` pairs.
 */
export function nearPairs(
  context: Context,
  queries: Int32Array,
  entries: Int32Array,
  scans: Int32Array,
  { maxDistance, capacity }: { maxDistance: number; capacity: number },
): Int32Array {
  const pairs = context.integers('near pairs', 3 * capacity);
  const [from, to] = [asRows(queries, KEYPOINT.length), asRows(entries, KEYPOINT.length)];
  const count = context.backend.matchCodes(
    from,
    to,
    asRows(scans, 3),
    maxDistance,
    asRows(pairs, 3),
  );
  return pairs.subarray(0, 3 * count);
}

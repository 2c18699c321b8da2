// A shared copy of a caller's rows, for a fit that only passes over them a few times. Touching new
// memory would cost as much as such a fit, so one call's memory serves the next, until it is collected.

import { setImmediate } from 'node:timers/promises';
import { types } from 'node:util';
import type { Matrix } from '../maths/matrix.js';
import { checkAttached } from './rows.js';

/** How many numbers are copied before the event loop gets a turn. */
const COPY_LENGTH = 2 ** 20;

let spare: WeakRef<SharedArrayBuffer> | undefined;

/** `work` must not keep the rows. */
export async function withSharedRows<Result>(
  matrix: Matrix,
  work: (rows: Matrix) => Promise<Result>,
): Promise<Result> {
  const { length, byteLength, buffer } = matrix.data;
  if (types.isSharedArrayBuffer(buffer)) return work(matrix);
  let memory = spare?.deref();
  spare = undefined;
  if (!memory || memory.byteLength < byteLength) memory = new SharedArrayBuffer(byteLength);
  try {
    const data = new Float32Array(memory, 0, length);
    for (let start = 0; start < length; start += COPY_LENGTH) {
      if (start > 0) await setImmediate();
      checkAttached(matrix);
      data.set(matrix.data.subarray(start, start + COPY_LENGTH), start);
    }
    return await work({ ...matrix, data });
  } finally {
    spare = new WeakRef(memory);
  }
}

// Data that every thread reads without a copy for each operation.

import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { BroadcastChannel, isMainThread } from 'node:worker_threads';
import QuickLRU from 'quick-lru';
import { isSparse, type Matrix, type Rows, sum } from '../base/matrix.js';
import { borrowFloats } from './spare.js';

export const sharedFloats = (length: number) => new Float32Array(new SharedArrayBuffer(4 * length));
export const sharedDoubles = (length: number) =>
  new Float64Array(new SharedArrayBuffer(8 * length));
export const sharedIntegers = (length: number) => new Int32Array(new SharedArrayBuffer(4 * length));

export function sharedCopy<T extends Float32Array | Int32Array | Uint16Array | Uint8Array>(
  array: T,
): T {
  const Type = array.constructor as new (buffer: SharedArrayBuffer) => T;
  const copy = new (Buffer.isBuffer(array) ? Uint8Array : Type)(
    new SharedArrayBuffer(array.byteLength) as never,
  );
  copy.set(array);
  return copy as T;
}

export const sharedMatrix = (rows: number, cols: number): Matrix => ({
  data: sharedFloats(rows * cols),
  rows,
  cols,
});

/** How many numbers the calling thread copies before it yields to the event loop. */
const COPY_LENGTH = 2 ** 19;

/**
 * Stacks whole matrices of one kind and width in shared memory. Dense parts may be views; sparse
 * parts hold exactly their own entries.
 */
export async function stackRows<T extends Rows>(parts: T[]): Promise<T> {
  const rows = sum(parts.map((part) => part.rows));
  const data = borrowFloats(sum(parts.map((part) => part.data.length)));
  const sparse = isSparse(parts[0]) && {
    indices: sharedIntegers(data.length),
    offsets: sharedIntegers(rows + 1),
  };
  let row = 0;
  let entry = 0;
  let pause = COPY_LENGTH;
  for (const part of parts) {
    data.set(part.data, entry);
    if (sparse && isSparse(part)) {
      sparse.indices.set(part.indices, entry);
      for (let own = 1; own <= part.rows; own++) {
        sparse.offsets[row + own] = entry + part.offsets[own];
      }
    }
    row += part.rows;
    entry += part.data.length;
    if (entry < pause) continue;
    pause = entry + COPY_LENGTH;
    await setImmediate();
  }
  return { data, rows, cols: parts[0].cols, ...sparse } as T;
}

/** A value, such as a model, that each thread unpacks once and then keeps. */
export interface Shared<T> {
  id: string;
  bytes: Uint8Array;
  /** Never set: it only carries the type. */
  value?: T;
}

// The cache holds between this many values and twice as many.
const unpacked = new QuickLRU<string, unknown>({ maxSize: 8 });
const CHANNEL = 'hyperfeatures:release';
let releases: BroadcastChannel | undefined;

export function share<T>(value: T): Shared<T> {
  return { id: randomUUID(), bytes: sharedCopy(serialize(value)) };
}

export function unpack<T>({ id, bytes }: Shared<T>): T {
  if (!isMainThread && !releases) {
    releases = new BroadcastChannel(CHANNEL);
    releases.onmessage = (event) => unpacked.delete((event as MessageEvent).data);
    releases.unref();
  }
  if (!unpacked.has(id)) unpacked.set(id, deserialize(bytes));
  return unpacked.get(id) as T;
}

/** Makes every thread forget its copy. */
export function release({ id }: Shared<unknown>): void {
  unpacked.delete(id);
  const channel = new BroadcastChannel(CHANNEL);
  channel.postMessage(id);
  channel.close();
}

/** Shares a value while `work` runs. */
export async function sharing<T, Result>(value: T, work: (shared: Shared<T>) => Promise<Result>) {
  const shared = share(value);
  try {
    return await work(shared);
  } finally {
    release(shared);
  }
}

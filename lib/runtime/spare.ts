// Large shared memory, passed on from one job to the next.
//
// Shared memory is freed only once every thread that saw it has collected its garbage, and the
// collector does not know how large it is. Without reuse, a loop of fits would pile it up.

/** Less than this is not worth keeping track of. */
const LARGE_BYTES = 2 ** 20;
const KEPT_MILLISECONDS = 20_000;
const MAX_KEPT = 4;

const lent = new WeakSet<ArrayBufferLike>();
const spares = new Map<ArrayBufferLike, NodeJS.Timeout>();

function forget(buffer: ArrayBufferLike): void {
  clearTimeout(spares.get(buffer));
  spares.delete(buffer);
}

/** Shared floats that may hold anything. */
export function borrowFloats(length: number): Float32Array {
  const bytes = 4 * length;
  if (bytes < LARGE_BYTES) return new Float32Array(new SharedArrayBuffer(bytes));
  const spare = [...spares.keys()].find(
    ({ byteLength }) => byteLength >= bytes && byteLength <= 4 * bytes,
  );
  const buffer = spare ?? new SharedArrayBuffer(bytes);
  forget(buffer);
  lent.add(buffer);
  return new Float32Array(buffer, 0, length);
}

/** Gives back borrowed floats, which no operation may still be using. Any others are left alone. */
export function recycle({ buffer }: Float32Array): void {
  if (!lent.delete(buffer)) return;
  if (spares.size === MAX_KEPT) forget([...spares.keys()][0]);
  spares.set(buffer, setTimeout(forget, KEPT_MILLISECONDS, buffer).unref());
}

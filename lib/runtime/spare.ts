// A free list of large shared buffers, which are reused from one job to the next.
//
// Shared memory is freed only once every thread that saw it has collected its garbage, and the
// collector does not know how large it is. Without reuse, a loop of fits would pile it up.

/** Smaller buffers are not worth reusing. */
const LARGE_BYTES = 2 ** 20;
/**
 * The free list is bounded in time and in length, so that an idle process gives its memory back.
 */
const KEPT_MILLISECONDS = 20_000;
const MAX_KEPT = 4;
/** A spare is not lent if it is more than this many times too large. */
const MAX_OVERSIZE = 4;

const lent = new WeakSet<ArrayBufferLike>();
const spares = new Map<ArrayBufferLike, NodeJS.Timeout>();

function forget(buffer: ArrayBufferLike): void {
  clearTimeout(spares.get(buffer));
  spares.delete(buffer);
}

/** Uninitialised floats in shared memory. */
export function borrowFloats(length: number): Float32Array {
  const bytes = 4 * length;
  if (bytes < LARGE_BYTES) return new Float32Array(new SharedArrayBuffer(bytes));
  const spare = [...spares.keys()].find(
    ({ byteLength }) => byteLength >= bytes && byteLength <= MAX_OVERSIZE * bytes,
  );
  const buffer = spare ?? new SharedArrayBuffer(bytes);
  forget(buffer);
  lent.add(buffer);
  return new Float32Array(buffer, 0, length);
}

/**
 * Returns borrowed floats to the free list, and ignores others. No operation may still use them.
 */
export function recycle({ buffer }: Float32Array): void {
  if (!lent.delete(buffer)) return;
  if (spares.size === MAX_KEPT) forget([...spares.keys()][0]);
  spares.set(buffer, setTimeout(forget, KEPT_MILLISECONDS, buffer).unref());
}

// sharp decodes on libuv's threads, of which the whole process has four unless told otherwise.
// The pool's threads together leave one of them free, so that the host's file reads never queue.

/** A thread that was killed never gives its place back, so nobody waits for longer than this. */
const PATIENCE_MILLISECONDS = 10_000;

/** Counts the free places, across threads. */
let places: Int32Array | undefined;

export function libuvPlaces(): Int32Array {
  const threads = Number.parseInt(process.env.UV_THREADPOOL_SIZE ?? '', 10) || 4;
  return new Int32Array(new SharedArrayBuffer(4)).fill(Math.max(1, threads - 1));
}

export function shareLibuv(shared: Int32Array): void {
  places = shared;
}

async function takePlace(shared: Int32Array): Promise<void> {
  for (;;) {
    const free = Atomics.load(shared, 0);
    if (free > 0 && Atomics.compareExchange(shared, 0, free, free - 1) === free) return;
    const outcome = await Atomics.waitAsync(shared, 0, 0, PATIENCE_MILLISECONDS).value;
    if (outcome === 'timed-out') return;
  }
}

export async function usingLibuv<T>(work: () => Promise<T>): Promise<T> {
  if (!places) return work();
  await takePlace(places);
  try {
    return await work();
  } finally {
    Atomics.add(places, 0, 1);
    Atomics.notify(places, 0, 1);
  }
}

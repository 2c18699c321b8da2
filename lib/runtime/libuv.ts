// sharp decodes on libuv's thread pool, which has four threads for the whole process by default. A
// semaphore in shared memory makes our workers leave one free, so that the host's file reads never
// queue.

/** A killed thread never releases its slot, so a wait for one times out. */
const MAX_WAIT_MILLISECONDS = 10_000;

/** The number of free slots, shared by all threads. */
let slots: Int32Array | undefined;

export function libuvSlots(): Int32Array {
  const threads = Number.parseInt(process.env.UV_THREADPOOL_SIZE ?? '', 10) || 4;
  return new Int32Array(new SharedArrayBuffer(4)).fill(Math.max(1, threads - 1));
}

export function shareLibuv(shared: Int32Array): void {
  slots = shared;
}

async function takeSlot(shared: Int32Array): Promise<void> {
  for (;;) {
    const free = Atomics.load(shared, 0);
    if (free > 0 && Atomics.compareExchange(shared, 0, free, free - 1) === free) return;
    const outcome = await Atomics.waitAsync(shared, 0, 0, MAX_WAIT_MILLISECONDS).value;
    if (outcome === 'timed-out') return;
  }
}

export async function usingLibuv<T>(work: () => Promise<T>): Promise<T> {
  if (!slots) return work();
  await takeSlot(slots);
  try {
    return await work();
  } finally {
    Atomics.add(slots, 0, 1);
    Atomics.notify(slots, 0, 1);
  }
}

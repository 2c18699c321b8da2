// The libjpeg-turbo binding aborts the process if its thread is stopped during a call. So an exit
// waits for the pool's threads to leave such calls, and lets no new one start.

/** Longer than a large JPEG takes. A thread that died in a call never leaves it. */
const MAX_WAIT_MILLISECONDS = 5000;

/** The places in the shared state. */
const [CALLS, IS_EXITING] = [0, 1];

let owned: Int32Array | undefined;
let joined: Int32Array | undefined;

function waitForCalls(state: Int32Array): void {
  Atomics.store(state, IS_EXITING, 1);
  for (let calls = Atomics.load(state, CALLS); calls > 0; calls = Atomics.load(state, CALLS)) {
    if (Atomics.wait(state, CALLS, calls, MAX_WAIT_MILLISECONDS) === 'timed-out') return;
  }
}

/** For the pool's owner: the state that its threads must share. */
export function exitState(): Int32Array {
  if (owned) return owned;
  const state = new Int32Array(new SharedArrayBuffer(8));
  process.on('exit', () => waitForCalls(state));
  owned = state;
  return state;
}

export function shareExitState(state: Int32Array): void {
  joined = state;
}

/** Runs synchronous work that an exit must not interrupt. */
export function delayingExit<T>(work: () => T): T {
  if (!joined) return work();
  Atomics.add(joined, CALLS, 1);
  try {
    if (Atomics.load(joined, IS_EXITING)) throw new Error('The process is exiting');
    return work();
  } finally {
    Atomics.sub(joined, CALLS, 1);
    Atomics.notify(joined, CALLS);
  }
}

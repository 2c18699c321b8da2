// The process's one pool of worker threads. It starts on first use, grows with the work in
// flight, lets idle threads go, and never holds the process open.

import { createRequire } from 'node:module';
import type { Piscina } from 'piscina';
import type { Backend } from '../backend/backend.js';
import { coded, errorFrom } from '../base/errors.js';
import { usableCores } from './cores.js';

import { libuvSlots } from './libuv.js';
import { movedIn, type Operation } from './operation.js';
import { Semaphore } from './semaphore.js';
import type { Reply, Request } from './worker.js';

const require = createRequire(import.meta.url);
/**
 * Resolved at load time. Later the process may be out of file descriptors, and Node would then
 * cache the package.json that it could not open as missing.
 */
const PISCINA = require.resolve('piscina');

/** An idle thread exits after this long, which frees its scratch memory. */
const IDLE_MILLISECONDS = 60_000;
/** setTimeout's maximum, so that closing a pool never cuts a running operation short. */
const MAX_TIMER_MILLISECONDS = 2 ** 31 - 1;

let cores: number | undefined;
export function defaultThreads(): number {
  cores ??= usableCores();
  return cores;
}

// All jobs together use the machine's cores, or as many threads as the widest job asked for.
// Operations wait here and not in piscina, whose own abort would kill the worker.
const threads = new Semaphore(1);

interface Pool {
  piscina: Piscina<Request, Reply>;
  /** Why the pool was retired. */
  cause?: unknown;
}

let pool: Pool | undefined;

/**
 * Replaces a pool in which a thread failed to start, because piscina would leave that thread's
 * operation queued for ever. Closing rejects the queued operations and lets running ones finish.
 */
function retire(failed: Pool, cause: unknown): void {
  if (pool !== failed) return;
  pool = undefined;
  failed.cause = cause;
  failed.piscina.close({ force: true });
}

function startPool(): Pool {
  // Unlike import(), require() tries again after a failure.
  const { Piscina }: typeof import('piscina') = require(PISCINA);
  const piscina = new Piscina<Request, Reply>({
    filename: new URL('./worker.js', import.meta.url).href,
    workerData: { slots: libuvSlots() },
    minThreads: 0,
    // The largest `threads` option. The semaphore above is the real limit.
    maxThreads: 1024,
    idleTimeout: IDLE_MILLISECONDS,
    closeTimeout: MAX_TIMER_MILLISECONDS,
    // Keeps a worker's event loop running between operations, so that it hears when a model closes.
    atomics: 'disabled',
    // Pixels lie outside the heap until a collection frees them, so collections must be frequent.
    resourceLimits: { maxYoungGenerationSizeMb: 3 },
    recordTiming: false,
    // The host's flags, such as a loader or --input-type, are not meant for these threads.
    execArgv: [],
  });
  const started = { piscina };
  piscina.on('error', (error) => retire(started, error));
  // A thread that exits during start-up emits no error. The only sign is an operation left in the
  // queue.
  piscina.on('workerDestroy', () =>
    queueMicrotask(() => piscina.queueSize > 0 && retire(started, 'it exited as it started')),
  );
  return started;
}

async function send(request: Request): Promise<Reply> {
  let used: Pool | undefined;
  let reply: Promise<Reply> | undefined;
  try {
    pool ??= startPool();
    used = pool;
    // piscina infers this type from the wrong overload of postMessage.
    const transferList = [...movedIn(request.input)] as never;
    reply = used.piscina.run(request, { transferList });
    return await reply;
  } catch (error) {
    if (used && !reply) retire(used, error); // The thread's constructor threw.
    const { name } = Object(error);
    if (name === 'DataCloneError') throw coded('INVALID_DATA', 'Expected plain data', error);
    const cause = name === 'AbortError' ? used?.cause : error;
    throw coded('THREAD_FAILED', 'A worker thread failed', cause);
  }
}

interface PoolOptions {
  backend: Backend;
  threads: number;
  signal?: AbortSignal;
}

export function runInPool<Input, Output>(
  { module, name }: Operation<Input, Output>,
  input: Input,
  { backend, threads: width, signal }: PoolOptions,
): Promise<Output> {
  threads.widen(Math.max(width, defaultThreads()));
  return threads.hold(async () => {
    const reply = await send({ module, name, backend: backend.name, simd: backend.simd, input });
    if ('thrown' in reply) throw reply.thrown;
    if ('failure' in reply) throw errorFrom(reply.failure);
    return reply.output as Output;
  }, signal);
}

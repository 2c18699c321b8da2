// The process's one pool of worker threads. It starts on first use, grows with the work in
// flight, lets idle threads go, and never holds the process open.

import type { Piscina } from 'piscina';
import type { Backend } from '../backend/backend.js';
import { errorFrom } from '../errors.js';
import { usableCores } from './cores.js';
import { libuvPlaces } from './libuv.js';
import { Semaphore } from './semaphore.js';
import { movedIn, type Task } from './task.js';
import type { Reply, Request } from './worker.js';

const IDLE_MILLISECONDS = 60_000;

let cores: number | undefined;
export function defaultThreads(): number {
  cores ??= usableCores();
  return cores;
}

// All jobs together use the machine's cores, or as many threads as the widest job asked for.
// Tasks wait here and not in piscina, whose own abort would kill the worker.
const threads = new Semaphore(1);

let pool: Promise<Piscina<Request, Reply>> | undefined;

async function startPool() {
  const { Piscina } = await import('piscina');
  const started = new Piscina<Request, Reply>({
    filename: new URL('./worker.js', import.meta.url).href,
    workerData: libuvPlaces(),
    minThreads: 0,
    maxThreads: 1024,
    idleTimeout: IDLE_MILLISECONDS,
    // Workers keep their event loop turning between tasks, to hear that a model was closed.
    atomics: 'disabled',
    // Each image leaves its pixels outside the heap, and only a collection frees them.
    resourceLimits: { maxYoungGenerationSizeMb: 3 },
    recordTiming: false,
    // The host's flags, such as a loader or --input-type, are not meant for these threads.
    execArgv: [],
  });
  // A thread that dies with no task has failed nobody; the next task starts another.
  started.on('error', () => {});
  return started;
}

export interface PoolOptions {
  backend: Backend;
  threads: number;
  signal?: AbortSignal;
}

export function runInPool<Input, Output>(
  { module, name }: Task<Input, Output>,
  input: Input,
  { backend, threads: width, signal }: PoolOptions,
): Promise<Output> {
  threads.widen(Math.max(width, defaultThreads()));
  return threads.hold(async () => {
    pool ??= startPool();
    const request = { module, name, backend: backend.name, simd: backend.simd, input };
    const reply = await (await pool).run(request, { transferList: [...movedIn(input)] });
    if ('failure' in reply) throw errorFrom(reply.failure);
    return reply.output as Output;
  }, signal);
}

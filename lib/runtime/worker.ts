// The entry of every thread in the pool.

import { Piscina, transferableSymbol, valueSymbol, workerData } from 'piscina';
import type { BackendName } from '../backend/backend.js';
import { loadBackend } from '../backend/load.js';
import { type Failure, failureFrom } from '../errors.js';
import { contextFor } from './context.js';
import { shareLibuv } from './libuv.js';
import { findTask, movedIn } from './task.js';

shareLibuv(workerData);

export interface Request {
  module: string;
  name: string;
  backend: BackendName;
  simd: string;
  input: unknown;
}

/** An error that is thrown across threads loses its class and code, so ours travel as data. */
export type Reply = { output: unknown } | { failure: Failure };

export default async function serve({
  module,
  name,
  backend,
  simd,
  input,
}: Request): Promise<unknown> {
  try {
    const task = await findTask(module, name);
    const output = await task.run(contextFor(loadBackend(backend, simd)), input);
    const reply = { [transferableSymbol]: [...movedIn(output)], [valueSymbol]: { output } };
    return Piscina.move(reply as never);
  } catch (error) {
    return { failure: failureFrom(error) };
  }
}

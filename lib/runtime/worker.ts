// The entry of every thread in the pool.

import { Piscina, transferableSymbol, valueSymbol, workerData } from 'piscina';
import type { BackendName } from '../backend/backend.js';
import { loadBackend } from '../backend/load.js';
import { type Failure, failureFrom, HyperfeaturesError } from '../base/errors.js';
import { contextFor } from './context.js';

import { shareLibuv } from './libuv.js';
import { findOperation, movedIn } from './operation.js';
import { failThread, markAsPoolThread } from './thread.js';

shareLibuv(workerData.slots);

markAsPoolThread();

export interface Request {
  module: string;
  name: string;
  backend: BackendName;
  simd: string;
  input: unknown;
}

/**
 * An error that is thrown across threads loses its class and code, so ours travel as data. So do an
 * operation's other errors, and a rejection therefore always means that the thread itself failed.
 */
export type Reply = { output: unknown } | { failure: Failure } | { thrown: unknown };

async function load({ module, name, backend, simd }: Request) {
  return {
    operation: await findOperation(module, name),
    context: contextFor(loadBackend(backend, simd)),
  };
}

export default async function serve(request: Request): Promise<unknown> {
  const { operation, context } = await load(request).catch(failThread);
  try {
    const output = await operation.run(context, request.input);
    const reply = { [transferableSymbol]: [...movedIn(output)], [valueSymbol]: { output } };
    return Piscina.move(reply as never);
  } catch (error) {
    return error instanceof HyperfeaturesError
      ? { failure: failureFrom(error) }
      : { thrown: error };
  }
}

// What a thread does when code that it needs does not load.

import { coded, messageOf } from '../base/errors.js';

let isPoolThread = false;

export function markAsPoolThread(): void {
  isPoolThread = true;
}

/**
 * Fails the current operation with THREAD_FAILED. Node remembers a failed import for the life of the
 * thread, so a pool thread ends, and the next operation gets a new one.
 */
export function failThread(cause: unknown): Promise<never> {
  if (!isPoolThread) return Promise.reject(coded('THREAD_FAILED', 'A module did not load', cause));
  return new Promise(() =>
    process.nextTick(() => {
      throw new Error(messageOf(cause));
    }),
  );
}

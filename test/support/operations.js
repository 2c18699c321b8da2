// Operations that let a test watch the pool.

import { defineImageOperation } from '../../dist/images/operations.js';
import { defineOperation } from '../../dist/runtime/operation.js';

/** Counts the images that it starts, and holds that at `gate` until `open` is set. */
export const gated = defineImageOperation(
  import.meta.url,
  'gated',
  async (_, { index }, settings) => {
    Atomics.add(settings.started, 0, 1);
    if (index === settings.gate) Atomics.wait(settings.open, 0, 0);
  },
);

/** Ends its thread with 'exit' or 'crash', has a bug with 'throw', and otherwise echoes. */
export const misbehave = defineOperation(import.meta.url, 'misbehave', (_, how) => {
  const fail = () => {
    throw new RangeError(how);
  };
  if (how === 'exit') process.exit(1);
  if (how === 'throw') fail();
  return how === 'crash' ? new Promise(() => setImmediate(fail)) : how;
});

// Tasks that let a test watch the pool.

import { defineImageTask } from '../../dist/images/stream.js';

/** Counts the images that it starts, and holds that at `gate` until `open` is set. */
export const gated = defineImageTask(import.meta.url, 'gated', async (_, { index }, settings) => {
  Atomics.add(settings.started, 0, 1);
  if (index === settings.gate) Atomics.wait(settings.open, 0, 0);
});

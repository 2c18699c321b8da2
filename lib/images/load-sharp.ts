// sharp's cache and concurrency settings are process-wide, and the host may have changed them.
// Every thread that loads sharp resets them to sharp's defaults, so this allows that only on the
// first load.

import { createRequire } from 'node:module';
import path from 'node:path';

type Sharp = typeof import('sharp').default;

const require = createRequire(import.meta.url);

/** libvips's initial value for all three cache limits. Loading sharp lowers two of them. */
const LIBVIPS_CACHE = 100;

/** Its CommonJS entry loads in a third of the time of its ES module. */
function load(): Sharp {
  const binding: Pick<Sharp, 'cache' | 'concurrency'> = require(
    path.join(require.resolve('sharp'), '../sharp.cjs'),
  );
  const { cache, concurrency } = binding;
  const isFirst = Object.values(cache()).every(({ max }) => max === LIBVIPS_CACHE);
  // Without an argument, these functions only read their setting.
  if (!isFirst) Object.assign(binding, { cache: () => cache(), concurrency: () => concurrency() });
  try {
    return require('sharp');
  } finally {
    Object.assign(binding, { cache, concurrency });
  }
}

export const sharp = load();

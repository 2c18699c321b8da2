// sharp's cache and concurrency are the whole process's, and belong to the host. But each thread
// that loads sharp sets them to sharp's defaults, so here that is allowed only the first time.

import { createRequire } from 'node:module';
import path from 'node:path';

type Sharp = typeof import('sharp').default;

const require = createRequire(import.meta.url);

/** libvips starts with this limit on each part of its cache, and sharp lowers two of them. */
const LIBVIPS_CACHE = 100;

/** Its CommonJS entry loads in a third of the time of its ES module. */
function load(): Sharp {
  const binding: Pick<Sharp, 'cache' | 'concurrency'> = require(
    path.join(require.resolve('sharp'), '../sharp.cjs'),
  );
  const { cache, concurrency } = binding;
  const isFirst = Object.values(cache()).every(({ max }) => max === LIBVIPS_CACHE);
  // With no argument, each only reports.
  if (!isFirst) Object.assign(binding, { cache: () => cache(), concurrency: () => concurrency() });
  try {
    return require('sharp');
  } finally {
    Object.assign(binding, { cache, concurrency });
  }
}

export const sharp = load();

#!/usr/bin/env node
// sharp decodes on libuv's pool, which has four threads unless this is set before its first use.
// Loading an ES module is such a use, so the command's entry is CommonJS.
import os = require('node:os');

process.env.UV_THREADPOOL_SIZE ??= `${Math.min(os.availableParallelism() + 4, 1024)}`;

import('./program.js').then(async ({ main }) => {
  process.exitCode = await main(process.argv);
  // A command that failed may have left a read of stdin waiting.
  if (process.argv.includes('-')) process.stdin.destroy();
});

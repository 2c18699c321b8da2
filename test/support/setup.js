// tap imports this before each test file.

import { enableCompileCache } from 'node:module';
import { fileURLToPath } from 'node:url';

// The pool's threads would otherwise each load tap's module hooks, which takes longer than most
// tests do.
delete process.env.NODE_OPTIONS;

// Hundreds of processes and threads load the same modules.
process.env.NODE_COMPILE_CACHE = fileURLToPath(
  new URL('../../.tap/compile-cache', import.meta.url),
);
enableCompileCache();

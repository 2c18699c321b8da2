// Finds libjpeg-turbo, which @julusian/jpeg-turbo ships ready built. The addon calls it, because the
// package's own binding aborts the process if its thread is stopped during a call.

import { createRequire } from 'node:module';
import path from 'node:path';
import { openJpegDecoder } from '../backend/load.js';

function findLibrary(): string | undefined {
  try {
    const entry = createRequire(import.meta.url).resolve('@julusian/jpeg-turbo');
    const require = createRequire(entry);
    return require('pkg-prebuilds').resolve(path.dirname(entry), require('./binding-options.js'));
  } catch {
    return undefined; // The package is optional.
  }
}

const library = findLibrary();

/** Undefined without the addon or the library. */
export const turbo = library ? openJpegDecoder(library) : undefined;

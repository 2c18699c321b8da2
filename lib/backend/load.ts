import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { HyperfeaturesError, invalid, messageOf } from '../base/errors.js';
import type { Backend, BackendName } from './backend.js';
import { typescriptBackend } from './typescript/index.js';

const ADVICE =
  'To compile it, install a C++17 compiler and Python, then run: ' +
  'npm install-scripts approve hyperfeatures && npm rebuild hyperfeatures ' +
  '(before npm 12, only the second command)';

/** Fills the pixels, and returns false if libjpeg failed or warned. After a warning it still fills them. */
export type JpegDecoder = (
  file: Uint8Array,
  out: { data: Uint8Array; width: number; height: number; channels: number },
) => boolean;

interface Addon {
  openJpegDecoder(library: string): JpegDecoder | undefined;
  backends: Backend[];
  trimMemory(): void;
}

let addon: Addon | { problem: string } | undefined;
let warned = false;

function loadAddon() {
  try {
    const findAddon = createRequire(import.meta.url)('node-gyp-build');
    return findAddon(fileURLToPath(new URL('../..', import.meta.url))) as Addon;
  } catch (error) {
    return { problem: `The native addon did not load (${messageOf(error).split('\n')[0]})` };
  }
}

/** Gives the allocator's free memory back to the system, if the addon is loaded. */
export function trimMemory(): void {
  if (addon && 'trimMemory' in addon) addon.trimMemory();
}

/** A decoder that calls a library with the TurboJPEG interface, if both it and the addon load. */
export function openJpegDecoder(library: string): JpegDecoder | undefined {
  addon ??= loadAddon();
  return 'problem' in addon ? undefined : addon.openJpegDecoder(library);
}

/** The addon's kernels for each instruction set that this CPU has, fastest first. */
export function nativeBackends(): Backend[] {
  addon ??= loadAddon();
  if ('backends' in addon) return addon.backends;
  throw new HyperfeaturesError('BACKEND_UNAVAILABLE', `${addon.problem}. ${ADVICE}`);
}

/** The named backend. With no name, the addon if it loads, or else the fallback and a warning. */
export function loadBackend(name?: BackendName, simd = process.env.HYPERFEATURES_SIMD): Backend {
  if (name === 'typescript') return typescriptBackend;

  addon ??= loadAddon();
  if (name === undefined && 'problem' in addon) {
    const warning = `${addon.problem}, so the much slower TypeScript backend runs. ${ADVICE}`;
    if (!warned) process.emitWarning(warning, { code: 'HYPERFEATURES_FALLBACK' });
    warned = true;
    return typescriptBackend;
  }

  const backends = nativeBackends();
  const chosen = simd ? backends.find((one) => one.simd === simd.toLowerCase()) : backends[0];
  if (chosen) return chosen;
  const names = backends.map((one) => one.simd).join(', ');
  throw invalid('HYPERFEATURES_SIMD', `one that this CPU has (${names})`, simd);
}

// Finds the images under a folder or behind a glob, in an order that is the same on any machine.

import type { Dirent } from 'node:fs';
import { open, readdir, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { coded } from '../base/errors.js';
import type { Example } from '../images/example.js';
import {
  formatOf,
  hasImageExtension,
  hasSidecarExtension,
  isArchive,
  isClutter,
  SIGNATURE_BYTES,
} from '../images/formats.js';
import { nameOfBytes, onDisk } from '../images/names.js';

const byName = (a: Dirent, b: Dirent) => (a.name < b.name ? -1 : 1);

/** Node.js would replace the bytes of a name that is not UTF-8, and could then not open the file. */
async function entriesOf(folder: string): Promise<Dirent[]> {
  const entries = await readdir(onDisk(folder), { withFileTypes: true, encoding: 'buffer' });
  return entries.map((entry) => Object.assign(entry, { name: nameOfBytes(entry.name) }));
}

const realPathOf = async (file: string) => nameOfBytes(await realpath(onDisk(file), 'buffer'));

/** The same entries, for the glob library. */
const GLOB_FILES = {
  readdir(folder: string, _: unknown, done: (error: Error | null, entries?: Dirent[]) => void) {
    entriesOf(folder).then((entries) => done(null, entries), done);
  },
} as import('tinyglobby').GlobOptions['fs'];

/** Every file below a folder, as a sorted list of paths. */
export async function filesBelow(folder: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const names = await glob('**', { cwd: folder, fs: GLOB_FILES });
  return names
    .sort()
    .filter((name) => !name.split('/').some(isClutter))
    .map((name) => path.join(folder, name));
}

/** Sniffs a file's signature, because content-addressed stores give their files no extension. */
async function startsLikeAnImage(file: string): Promise<boolean> {
  if (hasSidecarExtension(file)) return false;
  await using handle = await open(onDisk(file)).catch(() => undefined);
  if (!handle) return false;
  try {
    const { buffer } = await handle.read(Buffer.alloc(SIGNATURE_BYTES));
    return formatOf(buffer) !== undefined;
  } catch {
    return true; // It is then named as unreadable.
  }
}

export async function* readTar(archive: string): AsyncGenerator<Example> {
  yield* (await import('./tar.js')).readTar(archive);
}

export const isWithin = (folder: string, file: string) =>
  path.join(file, path.sep).startsWith(path.join(folder, path.sep));

/** Images directly in `root` get `ownLabel`; deeper ones get the name of the first folder down. */
export async function* walkFolder(root: string, ownLabel?: string): AsyncGenerator<Example> {
  const top = await realPathOf(root);
  const visited = new Set<string>();

  async function* walk(folder: string, label?: string): AsyncGenerator<Example> {
    const entries = await entriesOf(folder).catch((error) => {
      throw coded('INPUT_NOT_FOUND', `The folder ${folder} cannot be listed`, error);
    });
    for (const entry of entries.sort(byName)) {
      if (isClutter(entry.name)) continue;
      const file = path.join(folder, entry.name);
      const isLink = entry.isSymbolicLink();
      const kind = isLink ? await stat(onDisk(file)).catch(() => entry) : entry;
      if (kind.isDirectory()) {
        const real = await realPathOf(file);
        // A link into the tree, or to an ancestor, would list the same images again.
        const isWalked =
          isWithin(top, real) && !real.slice(top.length).split(path.sep).some(isClutter);
        const isDetour = isLink && (isWalked || isWithin(real, top));
        if (isDetour || visited.has(real)) continue;
        visited.add(real);
        yield* walk(file, folder === root ? entry.name.normalize() : label);
      } else if (isArchive(file)) {
        yield* readTar(file);
      } else if (hasImageExtension(file) || (kind.isFile() && (await startsLikeAnImage(file)))) {
        yield { image: file, label };
      }
    }
  }

  yield* walk(root, ownLabel);
}

/** Symbolic links can give a folder many paths. This keeps the real one, or else the shortest. */
async function withoutDetours(base: string, matches: string[]): Promise<string[]> {
  const top = await realPathOf(base).catch(() => base);
  const routes = new Map<string, string>();
  const folders = new Set(matches.map((match) => path.dirname(match)));
  for (const folder of [...folders].sort((a, b) => a.length - b.length)) {
    const real = await realPathOf(path.join(base, folder)).catch(() => folder);
    if (!routes.has(real) || real === path.join(top, folder)) routes.set(real, folder);
  }
  const kept = new Set(routes.values());
  return matches.filter((match) => kept.has(path.dirname(match)));
}

/** A match is labelled as it would be in the folder at which the pattern's wildcards begin. */
export async function* matchGlob(pattern: string): AsyncGenerator<Example> {
  const { glob, isDynamicPattern } = await import('tinyglobby');
  const parts = pattern.split(process.platform === 'win32' ? /[\\/]/ : '/');
  const fixed = parts.findIndex((part) => part !== '' && isDynamicPattern(part));
  if (fixed < 0) return;
  const base = fixed === 0 ? '.' : `${parts.slice(0, fixed).join('/')}/`;
  const options = { cwd: base, caseSensitiveMatch: false, fs: GLOB_FILES };
  const matches = await glob(parts.slice(fixed).join('/'), options).catch((error) => {
    throw coded('INPUT_NOT_FOUND', 'The pattern cannot be matched', error);
  });
  for (const match of await withoutDetours(base, matches.sort())) {
    const names = match.split('/');
    const image = path.join(base, match);
    if (names.some(isClutter)) continue;
    if (isArchive(image)) {
      yield* readTar(image);
    } else if (hasImageExtension(image) || (await startsLikeAnImage(image))) {
      yield { image, label: names.length > 1 ? names[0].normalize() : undefined };
    }
  }
}

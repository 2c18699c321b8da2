// Keeps each file's fingerprint between runs, in a small file of its own. An entry is used only if
// its image is unchanged and its checksum holds. The cache only saves time, so none of its
// failures is reported.

import { hash, randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { readdir, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { crc32 } from 'node:zlib';

const SUBFOLDER = 'fingerprints';
const DAY_MILLISECONDS = 86_400_000;
/** An entry is deleted once it has been unused for this long. The folder is swept weekly at most. */
const DAYS = { kept: 90, betweenSweeps: 7 };
const HEADER_BYTES = 8;

function usersFolder(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (XDG_CACHE_HOME && path.isAbsolute(XDG_CACHE_HOME)) return XDG_CACHE_HOME;
  if (process.platform === 'win32' && LOCALAPPDATA) return LOCALAPPDATA;
  return path.join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}

/** Undefined if the cache is off, or the user has no home. */
export function cacheFolder(choice: string | boolean = true): string | undefined {
  try {
    const given = choice === true ? path.join(usersFolder(), 'hyperfeatures') : choice;
    return given === false ? undefined : path.resolve(given, SUBFOLDER);
  } catch {
    return undefined;
  }
}

function entryOf(folder: string, key: string): string {
  const name = hash('sha256', key);
  return path.join(folder, name.slice(0, 2), name.slice(2, 34));
}

/** An entry starts with a hash of its stamp and its checksum, so that either can void it. */
const headerOf = (stamp: string, value: Uint8Array) =>
  hash('sha256', `${stamp} ${value.length} ${crc32(value)}`, 'buffer').subarray(0, HEADER_BYTES);

function readEntry(file: string, stamp: string): Uint8Array | undefined {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
    const entry = readFileSync(file);
    const value = new Uint8Array(entry.subarray(HEADER_BYTES));
    return headerOf(stamp, value).equals(entry.subarray(0, HEADER_BYTES)) ? value : undefined;
  } catch {
    return undefined;
  }
}

const folders = new Set<string>();
const DRAFT_SUFFIX = `.${randomBytes(4).toString('hex')}.draft`;

function writeEntry(file: string, stamp: string, value: Uint8Array): void {
  const folder = path.dirname(file);
  const draft = file + DRAFT_SUFFIX;
  try {
    if (!folders.has(folder)) mkdirSync(folder, { recursive: true, mode: 0o700 });
    folders.add(folder);
    writeFileSync(draft, Buffer.concat([headerOf(stamp, value), value]), {
      mode: 0o600,
      flag: 'wx',
    });
    renameSync(draft, file);
  } catch {
    folders.delete(folder);
    try {
      rmSync(draft, { force: true });
    } catch {}
  }
}

/** What `compute` gives, or what it gave before for the same key and stamp. */
export async function cached(
  { folder, key, stamp }: { folder: string; key: string; stamp: string },
  compute: () => Promise<Uint8Array>,
): Promise<{ value: Uint8Array; isNew: boolean }> {
  const file = entryOf(folder, key);
  const kept = readEntry(file, stamp);
  if (kept) return { value: kept, isNew: false };
  const value = await compute();
  writeEntry(file, stamp, value);
  return { value, isNew: true };
}

async function isIdle(file: string, days: number): Promise<boolean> {
  const { atimeMs, mtimeMs } = await stat(file);
  return Date.now() - Math.max(atimeMs, mtimeMs) > days * DAY_MILLISECONDS;
}

/** Deletes the entries that have long been unused, and nothing that the cache did not write. */
export async function sweep(folder: string, signal?: AbortSignal): Promise<void> {
  const marker = path.join(folder, 'swept');
  try {
    const isDue = await isIdle(marker, DAYS.betweenSweeps).catch(() => undefined);
    if (isDue === false) return;
    await writeFile(marker, '', { mode: 0o600 });
    if (isDue === undefined) return; // The cache is new.
    for (const part of (await readdir(folder)).filter((name) => /^[\da-f]{2}$/.test(name))) {
      for (const name of await readdir(path.join(folder, part))) {
        signal?.throwIfAborted();
        const file = path.join(folder, part, name);
        if (/^[\da-f]{32}\b/.test(name) && (await isIdle(file, DAYS.kept))) await rm(file);
      }
    }
  } catch {}
}

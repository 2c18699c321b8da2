// Keeps two runs from writing one output.
//
// A run creates a lock file named after its host and process, and then looks for other lock files.
// Two runs that start together may both back off, but never both proceed. A crash needs no
// clean-up, because a dead process's lock file is ignored.

import { mkdir, readdir, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { HyperfeaturesError } from '../base/errors.js';
import { deleteFile, writing } from './atomic.js';

/** A process on another host cannot be probed, so a run also touches its lock file regularly. */
const HEARTBEAT_MILLISECONDS = 5000;
const STALE_MILLISECONDS = 60_000;

/** Runs that start together both back off, so each retries after a random delay. */
const RETRY = { attempts: 3, maxMilliseconds: 50 };

const HOST = hostname().replace(/[^\w.]/g, '_');

const isLock = (name: string) => name.startsWith('lock-');

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/**
 * Describes a live lock holder other than `own`, and deletes the stale lock files that it meets.
 */
async function findRival(folder: string, own: string): Promise<string | undefined> {
  for (const name of await readdir(folder)) {
    if (!isLock(name) || name === own) continue;
    const [, host, pid] = name.split('-');
    const status = await stat(path.join(folder, name)).catch(() => undefined);
    const isFresh = status && Date.now() - status.mtimeMs < STALE_MILLISECONDS;
    if (isFresh && (host !== HOST || isRunning(Number(pid)))) {
      const advice = host === HOST ? '' : '. If that has died, try again in a minute';
      return `process ${pid} on ${host}${advice}`;
    }
    await rm(path.join(folder, name), { force: true });
  }
  return undefined;
}

/** Runs `work` as the only user of `folder`. The folder is made, and removed if it ends up empty. */
export async function holdingLock<T>(
  folder: string,
  output: string,
  work: () => Promise<T>,
): Promise<T> {
  const own = `lock-${HOST}-${process.pid}`;
  const file = path.join(folder, own);
  for (let attempt = 1; ; attempt++) {
    const rival = await writing(folder, async () => {
      await mkdir(folder, { recursive: true });
      await writeFile(file, '');
      return findRival(folder, own);
    });
    if (rival === undefined) break;
    await deleteFile(file);
    if (attempt === RETRY.attempts) {
      throw new HyperfeaturesError('OUTPUT_LOCKED', `${output} is being written by ${rival}`);
    }
    await setTimeout(RETRY.maxMilliseconds * Math.random());
  }

  const touch = () => utimes(file, new Date(), new Date()).catch(() => {});
  const heartbeat = setInterval(touch, HEARTBEAT_MILLISECONDS).unref();
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    // A leftover lock file is harmless, and failing to delete it must not hide the work's outcome.
    await rm(file, { force: true }).catch(() => {});
    await rmdir(folder).catch(() => {});
  }
}

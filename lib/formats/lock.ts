// Keeps two runs from writing one output.
//
// A run makes a file named for its host and process, and then looks for the files of others. Two
// that start together may both step back, but never both go on, and nothing has to be broken open
// after a crash: the file of a dead process does not count.

import { mkdir, readdir, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { HyperfeaturesError } from '../base/errors.js';
import { deleteFile, writing } from './atomic.js';

/** Another host's processes cannot be seen, so a run also shows that it lives by touching its file. */
const HEARTBEAT_MILLISECONDS = 5000;
const STALE_MILLISECONDS = 60_000;

const HOST = hostname().replace(/[^\w.]/g, '_');

const isLock = (name: string) => name.startsWith('lock-');

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Describes a living holder other than `own`, and clears away the dead ones. */
async function findRival(folder: string, own: string): Promise<string | undefined> {
  for (const name of await readdir(folder)) {
    if (!isLock(name) || name === own) continue;
    const [, host, pid] = name.split('-');
    const status = await stat(path.join(folder, name)).catch(() => undefined);
    const isFresh = status && Date.now() - status.mtimeMs < STALE_MILLISECONDS;
    if (isFresh && (host !== HOST || isRunning(Number(pid)))) {
      const cure = host === HOST ? '' : '. If that has died, try again in a minute';
      return `process ${pid} on ${host}${cure}`;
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
    if (attempt === 3) {
      throw new HyperfeaturesError('OUTPUT_LOCKED', `${output} is being written by ${rival}`);
    }
    await setTimeout(50 * Math.random());
  }

  const touch = () => utimes(file, new Date(), new Date()).catch(() => {});
  const heartbeat = setInterval(touch, HEARTBEAT_MILLISECONDS).unref();
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    // A lock that stays is a dead process's, and must not hide the work's own outcome.
    await rm(file, { force: true }).catch(() => {});
    await rmdir(folder).catch(() => {});
  }
}

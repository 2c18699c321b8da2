import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';

function readNumbers(file: string): number[] {
  try {
    return readFileSync(file, 'utf8').trim().split(' ').map(Number);
  } catch {
    return [];
  }
}

/** The cores that one control group's quota allows: version 2's file, or version 1's two. */
function quotaOf(folder: string): number {
  const [quota, period] = ['cpu.max', 'cpu.cfs_quota_us', 'cpu.cfs_period_us'].flatMap((name) =>
    readNumbers(path.join(folder, name)),
  );
  return quota > 0 && period > 0 ? Math.ceil(quota / period) : Number.POSITIVE_INFINITY;
}

/** This process's control groups and their ancestors, since the quota of any of them binds. */
function* controlGroups(root: string): Generator<string> {
  if (process.platform !== 'linux') return;
  let lines: string[];
  try {
    lines = readFileSync(path.join(root, 'proc/self/cgroup'), 'utf8').trim().split('\n');
  } catch {
    return;
  }
  for (const line of lines) {
    const [, controllers, ...name] = line.split(':');
    if (controllers !== '' && !controllers?.split(',').includes('cpu')) continue;
    const parts = name.join(':').split('/'); // containerd's names hold colons.
    for (let depth = 1; depth <= parts.length; depth++) {
      yield path.join(root, 'sys/fs/cgroup', controllers && 'cpu', ...parts.slice(0, depth));
    }
  }
}

/** The cores that this process may use. Its affinity mask limits them, and so does every quota. */
export function usableCores(root = '/'): number {
  return Math.min(availableParallelism(), ...[...controlGroups(root)].map(quotaOf));
}

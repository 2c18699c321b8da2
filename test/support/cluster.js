// A cluster that ends with its test.

import { startCommand } from './processes.js';
import { hasRedis, startRedis } from './redis.js';

export const PASSWORD = 'hunter2-secret';
export const needsRedis = { skip: !hasRedis && 'needs redis-server' };

/** A Redis with any further `flags`, and a way to start commands that use it. */
export async function clusterFor(t, cwd, flags) {
  const redis = await startRedis(PASSWORD, flags);
  const runs = [];
  t.teardown(async () => {
    for (const { child } of runs) child.kill('SIGKILL');
    await redis.kill();
  });
  function start(line, { url = redis.url, ...options } = {}) {
    runs.push(startCommand(`${line} --redis ${url} --threads 1`, { cwd, ...options }));
    return runs.at(-1);
  }
  return { redis, start, said: () => runs.map((run) => run.said()).join('') };
}

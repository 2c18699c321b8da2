// A Redis of one's own, on loopback, that keeps nothing when it stops.

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';

export const hasRedis = spawnSync('redis-server', ['--version']).status === 0;

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  await once(server.close(), 'close');
  return port;
}

/**
 * @param {string} password
 * @param {string[]} more Further flags.
 */
export async function startRedis(password, more = []) {
  const port = await freePort();
  const flags = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''];
  flags.push('--requirepass', password, ...more);
  /** @type {import('node:child_process').ChildProcessWithoutNullStreams} */
  let server;
  const start = () =>
    new Promise((resolve, reject) => {
      server = spawn('redis-server', flags, { cwd: tmpdir() });
      server.stdout.on('data', (text) => /Ready to accept/.test(text) && resolve(undefined));
      server.on('exit', () => reject(new Error('redis-server did not start')));
    });
  const kill = async () => server.kill('SIGKILL') && once(server, 'exit');
  await start();
  return { port, url: `redis://:${password}@127.0.0.1:${port}`, start, kill };
}

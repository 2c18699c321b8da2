// TLS, and the servers that are refused.

import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import t from 'tap';
import { until } from '../support/checks.js';
import { clusterFor, needsRedis, PASSWORD } from '../support/cluster.js';
import { thumbnails } from '../support/jobs.js';
import { folderOf, smallModel } from '../support/models.js';
import { runCommand } from '../support/processes.js';
import { freePort } from '../support/redis.js';

const at = folderOf(t, { 'a.jpg': thumbnails[0], model: (await smallModel()).toBuffer() });
const cwd = at();
const ENCODE = 'encode a.jpg -m model -o x.npy';

/** Returns the port. */
async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  t.teardown(() => void server.close());
  return server.address().port;
}

t.test('no spelling of rediss:// sends plain text', async (t) => {
  const TLS_HANDSHAKE = 22;
  const firstBytes = new Set();
  const server = createServer((socket) =>
    socket.once('data', ([byte]) => firstBytes.add(byte) && socket.destroy()),
  );
  const place = `:${PASSWORD}@127.0.0.1:${await listen(t, server)}`;
  for (const url of [`REDISS://${place}`, ` rediss://${place}`, `rediss://${place}?tls=`]) {
    firstBytes.clear();
    const env = { HYPERFEATURES_REDIS: url };
    t.match(await runCommand('worker', { env }), { status: 1, stderr: /CLUSTER_UNAVAILABLE/ });
    t.strictSame([...firstBytes], [TLS_HANDSHAKE]);
  }
});

const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost';
const hasCertificate =
  spawnSync('openssl', `${request} -keyout key -out cert`.split(' '), { cwd }).status === 0;
const skip = needsRedis.skip || (!hasCertificate && 'needs openssl');

t.test("a run over TLS, through a proxy that needs the server's name", { skip }, async (t) => {
  const { redis, start } = await clusterFor(t, cwd);
  const names = new Set();
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(at(name)));
  const proxy = createTlsServer({ key, cert }, (socket) => {
    names.add(socket.servername);
    const inner = connect(redis.port, '127.0.0.1').on('error', () => {});
    socket
      .on('error', () => {})
      .pipe(inner)
      .pipe(socket);
  });
  const url = `Rediss://:${PASSWORD}@localhost:${await listen(t, proxy)}`;
  t.match(await start('worker', { url }).ended, { stderr: /self-signed.*CLUSTER_UNAVAILABLE/ });

  const trusting = { url, env: { NODE_EXTRA_CA_CERTS: at('cert') } };
  const worker = start('worker', trusting);
  t.equal((await start(ENCODE, trusting).ended).status, 0);
  await until(() => /Encoded/.test(worker.said()));
  t.strictSame([...names], ['localhost']);
});

for (const [name, flags, cause] of [
  [
    'Redis Cluster',
    ['--cluster-enabled', 'yes', '--cluster-port', `${await freePort()}`, '--dir', cwd],
    /Redis Cluster/,
  ],
  ['a full Redis', ['--maxmemory', '1'], /OOM/],
]) {
  t.test(`${name} is refused at once`, needsRedis, async (t) => {
    const { start } = await clusterFor(t, cwd, flags);
    for (const { ended } of [start('worker'), start(ENCODE)]) {
      const stderr = new RegExp(`${cause.source}.*CLUSTER_UNAVAILABLE`);
      t.match(await ended, { status: 1, stderr });
    }
  });
}

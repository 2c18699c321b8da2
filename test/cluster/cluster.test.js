// `encode --redis` and its workers.

import { existsSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { until } from '../support/checks.js';
import { contentsOf, longList, shardsIn } from '../support/jobs.js';
import { folderOf, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand, startCommand } from '../support/processes.js';
import { hasRedis, startRedis } from '../support/redis.js';

const PASSWORD = 'hunter2-secret';
const needsRedis = { skip: !hasRedis && 'needs redis-server' };

const cwd = folderOf(t, { ...longList(6000), model: (await smallModel()).toBuffer() })();
const encoding = (folder, flags) => `encode list.csv -m model -o ${folder}/x.npy ${flags}`;

/** A Redis, and a way to start commands that use it. All end with the test. */
async function clusterFor(t) {
  const redis = await startRedis(PASSWORD);
  const runs = [];
  t.teardown(async () => {
    for (const { child } of runs) child.kill('SIGKILL');
    await redis.kill();
  });
  function start(line, folder = cwd) {
    runs.push(startCommand(`${line} --redis ${redis.url} --threads 1`, { cwd: folder }));
    return runs.at(-1);
  }
  return { redis, start, said: () => runs.map((run) => run.said()).join('') };
}

t.test('a worker and the coordinator are killed, and Redis restarts', needsRedis, async (t) => {
  const { redis, start, said } = await clusterFor(t);
  const workers = times(3, () => start('worker', '/'));
  await until(() => workers.every((worker) => /Waiting/.test(worker.said())));
  const first = start(encoding('spread', ''));
  await until(() => /Encoded/.test(workers[0].said()));
  workers[0].child.kill('SIGKILL');
  first.child.kill('SIGKILL');
  await redis.kill();
  t.equal((await first.ended).status, 'SIGKILL');
  t.ok(shardsIn(`${cwd}/spread/x.checkpoint`).length < 20, 'with work still to do');

  await until(() => /is away/.test(workers[1].said()));
  await redis.start();
  const second = start(encoding('spread', '--resume'));
  await until(() => /Resuming/.test(second.said()));
  t.equal((await second.ended).status, 3);
  await runCommand(encoding('alone', ''), { cwd });
  const [spread, alone] = ['spread', 'alone'].map((name) => contentsOf(`${cwd}/${name}`));
  t.ok(JSON.stringify(spread) === JSON.stringify(alone), "a local run's files and bytes");

  workers[1].child.kill('SIGTERM');
  t.equal((await workers[1].ended).status, 0, 'a worker stops cleanly');
  t.notMatch(said(), PASSWORD);
});

t.test('a worker refuses another model', needsRedis, async (t) => {
  const { start } = await clusterFor(t);
  const coordinator = start(encoding('swapped', ''));
  const copy = `${cwd}/swapped/x.checkpoint/model.safetensors`;
  await until(() => existsSync(copy));
  writeFileSync(copy, (await smallModel({ seed: 2 })).toBuffer());
  start('worker');
  t.match(await coordinator.ended, { status: 1, stderr: /has the hash.*CLUSTER_FAILED/ });
});

t.test('no failure shows the password', needsRedis, async (t) => {
  const { redis } = await clusterFor(t);
  async function fails(line, status, message) {
    const { stdout, stderr, ...result } = await runCommand(line, { cwd });
    t.match({ ...result, stderr }, { status, stderr: message });
    t.notMatch(stdout + stderr, 'hunter2');
  }
  await fails(
    `worker --redis ${redis.url.replace('secret', 'wrong')}`,
    1,
    /WRONGPASS.*UNAVAILABLE/,
  );
  await fails(`worker --redis ${redis.url.replace('secret', 'a/b')}`, 2, /percent-encoded/);
  await fails(`worker --redis ${redis.url.replace('secret', '100%')}`, 2, /percent-encoded/);
  await fails(`worker --redis ${redis.url} --rediss=${redis.url}`, 2, /unknown option/);
  await redis.kill();
  await fails(encoding('down', `--redis ${redis.url}`), 1, /ECONNREFUSED.*CLUSTER_UNAVAILABLE/);
});

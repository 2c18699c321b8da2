// `encode --redis` and its workers.

import t from 'tap';
import { until } from '../support/checks.js';
import { clusterFor, needsRedis, PASSWORD } from '../support/cluster.js';
import { contentsOf, longList, shardsIn } from '../support/jobs.js';
import { folderOf, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand } from '../support/processes.js';

const cwd = folderOf(t, { ...longList(6000), model: (await smallModel()).toBuffer() })();
const encoding = (folder, flags) => `encode list.csv -m model -o ${folder}/x.npy ${flags}`;

t.test('a worker and the coordinator are killed, and Redis restarts', needsRedis, async (t) => {
  const { redis, start, said } = await clusterFor(t, cwd);
  const workers = times(3, () => start('worker', { cwd: '/' }));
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

t.test('no failure shows the password', needsRedis, async (t) => {
  const { redis } = await clusterFor(t, cwd);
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

// Workers that cannot do a run's work. The tests run together, as some wait out the coordinator.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import t from 'tap';
import { until } from '../support/checks.js';
import { clusterFor, needsRedis } from '../support/cluster.js';
import { contentsOf, longList, outputsOf, shardsIn } from '../support/jobs.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { copyPackage, needsShell, runCommand } from '../support/processes.js';

t.jobs = 4;

// Three shards, each with files in mount/. The first has a file that no machine can read, and the
// last the one image of 96x72 pixels.
const files = longList(600, 200);
const at = folderOf(t, {
  ...files,
  'list.csv': `${files['list.csv']}large.png,large\n`,
  'large.png': photo(1),
  model: (await smallModel()).toBuffer(),
});
const cwd = at();
const encoding = (folder, flags = '') => `encode list.csv -m model -o ${folder}/x.npy ${flags}`;
await runCommand(encoding('alone'), { cwd });

const isAsAlone = (t, folder) =>
  t.ok(
    JSON.stringify(contentsOf(at(folder))) === JSON.stringify(contentsOf(at('alone'))),
    "a local run's files and bytes",
  );

const FAULTY = fileURLToPath(new URL('../support/faulty.cjs', import.meta.url));
const lacking = (pattern) => ({
  wrapper: ['env', `NODE_OPTIONS=--require "${FAULTY}"`, `FAULTY=${pattern}`],
});
const needs = { skip: needsRedis.skip || needsShell.skip };

const isWaiting = (worker) => until(() => /Waiting/.test(worker.said()));
const setAside = ({ child }, cause) =>
  new RegExp(`worker \\S+ \\(process ${child.pid}\\) is set aside: .*${cause}`);

t.test("with no fit worker, the run ends with a worker's cause", needs, async (t) => {
  const { start } = await clusterFor(t, cwd);
  const coordinator = start(encoding('swapped'));
  const copy = at('swapped/x.checkpoint/model.safetensors');
  await until(() => existsSync(copy));
  writeFileSync(copy, (await smallModel({ seed: 2 })).toBuffer());
  const worker = start('worker');
  t.match(await coordinator.ended, { status: 1, stderr: /has the hash.*CLUSTER_FAILED/ });
  t.match(coordinator.said(), setAside(worker, 'has the hash'));
});

t.test("a lone worker's own limits hold, and are named", needs, async (t) => {
  const { start } = await clusterFor(t, cwd);
  start('worker --max-pixels 2000');
  const { status, stderr } = await start(encoding('limited')).ended;
  t.match({ status, stderr }, { status: 3, stderr: /worker .* its own limits/ });
  t.match(outputsOf(at('limited/x')).errors.slice(1), [
    ['gone.jpg', 'IMAGE_UNREADABLE'],
    ['large.png', 'IMAGE_TOO_LARGE', /limit of 2000/],
  ]);
});

t.test('workers that cannot do the run are named, and a fit one does it', needs, async (t) => {
  const { redis, start } = await clusterFor(t, cwd);
  const command = copyPackage(at('other'));
  const manifest = JSON.parse(readFileSync(at('other/package.json')));
  writeFileSync(at('other/package.json'), JSON.stringify({ ...manifest, version: '0.0.9' }));
  const unfit = {
    'checkpoint .* is not here': start('worker', lacking('manifest$')),
    'over the limit of 100 ': start('worker --max-model-bytes 100'),
    'runs hyperfeatures 0.0.9': start('worker', { command }),
  };
  // What a worker of release 0.1.0 does.
  const connection = new Redis(redis.url, { maxRetriesPerRequest: null }).on('error', () => {});
  const old = new Worker('hyperfeatures', async () => t.fail('it got a shard'), { connection });
  const fit = start('worker');
  await Promise.all([fit, ...Object.values(unfit)].map(isWaiting));

  fit.child.kill('SIGSTOP'); // It counts as present, and the run lasts until all are named.
  const coordinator = start(encoding('mixed'));
  const named = Object.entries(unfit).map(([cause, worker]) => setAside(worker, cause));
  named.push(/worker at 127.0.0.1:\d+ is set aside: .*older release/);
  await until(() => named.every((one) => one.test(coordinator.said())) || coordinator.isOver());
  fit.child.kill('SIGCONT');
  t.equal((await coordinator.ended).status, 3);
  for (const one of named) t.match(coordinator.said(), one);
  isAsAlone(t, 'mixed');
  const left = await connection.keys('bull:hyperfeatures-*');
  t.strictSame(
    left.filter((key) => !key.endsWith(':stalled-check')),
    [],
    'no queue is left',
  );
  await old.close(true);
  connection.disconnect();
});

for (const [name, flags, options, cause] of [
  ['blind', '', lacking('/mount/'), 'mount/.*which the coordinator reads'],
  ['read-only', '', lacking('draft$'), 'shard cannot be written'],
  ['strict', '--max-file-bytes 5000', {}, 'large.png.*limit of 5000'],
]) {
  t.test(`a ${name} worker spoils nothing`, needs, async (t) => {
    const { start } = await clusterFor(t, cwd);
    const [fit, unfit] = [start('worker'), start(`worker ${flags}`, options)];
    await Promise.all([fit, unfit].map(isWaiting));
    fit.child.kill('SIGSTOP'); // It counts as present, and the other gets the shards first.
    const coordinator = start(encoding(name));
    await until(() => /set aside/.test(coordinator.said()) || coordinator.isOver());
    fit.child.kill('SIGCONT');
    t.match(await coordinator.ended, { status: 3, stderr: setAside(unfit, cause) });
    isAsAlone(t, name);
  });
}

t.test('failures that the coordinator never confirmed are not resumed from', needs, async (t) => {
  const { start } = await clusterFor(t, cwd);
  const coordinator = start(encoding('orphaned'));
  await until(() => existsSync(at('orphaned/x.checkpoint/model.safetensors')));
  // This fails one image in seven, which does not look like an outage.
  const worker = start('worker', lacking('/3\\.jpg$'));
  await until(() => /Encoded shard 1/.test(worker.said()));
  coordinator.child.kill('SIGKILL');
  worker.child.kill('SIGKILL');
  await Promise.all([coordinator.ended, worker.ended]);
  t.strictSame(shardsIn(at('orphaned/x.checkpoint')), []);
  await runCommand(encoding('orphaned', '--resume'), { cwd });
  isAsAlone(t, 'orphaned');
});

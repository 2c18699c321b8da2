// `predict --redis`.

import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { until } from '../support/checks.js';
import { clusterFor, needsRedis } from '../support/cluster.js';
import { contentsOf } from '../support/jobs.js';
import { folderOf } from '../support/models.js';
import { predictorFiles } from '../support/predictors.js';
import { needsShell, runCommand } from '../support/processes.js';

const at = folderOf(t, predictorFiles);
const cwd = at();
const bytesIn = (...folders) => JSON.stringify(folders.map((folder) => contentsOf(at(folder))));

const MAPS = 'predict pictures -m regions --threshold 0.01 --overlays drawn';
await runCommand(`${MAPS} -o maps-alone/x.jsonl`, { cwd });
const mapsAlone = bytesIn('maps-alone', 'drawn/pictures');

t.test('one worker, in a folder of its own, serves every kind of run', needsRedis, async (t) => {
  const { start } = await clusterFor(t, cwd);
  const worker = start('worker', { cwd: at('local') });
  for (const command of ['predict', 'encode']) {
    const lineFor = (folder) => `${command} list.csv -m classifier -o ${command}-${folder}/x.csv`;
    t.equal((await start(lineFor('spread')).ended).status, 3);
    await runCommand(lineFor('alone'), { cwd });
    t.ok(bytesIn(`${command}-spread`) === bytesIn(`${command}-alone`), command);
  }
  rmSync(at('drawn'), { recursive: true });
  t.equal((await start(`${MAPS} -o maps-spread/x.jsonl`).ended).status, 3);
  t.ok(bytesIn('maps-spread', 'drawn/pictures') === mapsAlone, 'maps and overlays');
  t.match(worker.said(), /Predicted shard 6 of 6 in \S+maps-spread/);
});

const needs = { skip: needsRedis.skip || needsShell.skip };

t.test('a worker that cannot write overlays spoils nothing', needs, async (t) => {
  const { start } = await clusterFor(t, cwd);
  const faulty = fileURLToPath(new URL('../support/faulty.cjs', import.meta.url));
  start('worker', { wrapper: ['env', `NODE_OPTIONS=--require "${faulty}"`, 'FAULTY=drawn/'] });
  rmSync(at('drawn'), { recursive: true });
  const coordinator = start(`${MAPS} -o mended/x.jsonl`);
  await until(() => /set aside/.test(coordinator.said()) || coordinator.isOver());
  start('worker');
  t.match(await coordinator.ended, { status: 3, stderr: /set aside.*overlay\.png cannot be/ });
  t.ok(bytesIn('mended', 'drawn/pictures') === mapsAlone);
});

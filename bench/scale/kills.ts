// Runs that are killed, against one that is left alone.

import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Random } from '../../dist/base/random.js';
import { hasRedis, startRedis } from '../../test/support/redis.js';
import { encoding, listOf, type Setting, startCommand, type Trial } from './trial.ts';

const KILLS = 20;

function verdict({ scratch }: Setting, stem: string): string {
  const read = (name: string) => readFileSync(path.join(scratch, name));
  const isSame = (end: string) => read(`${stem}.${end}`).equals(read(`calm.${end}`));
  if (['npy', 'rows.csv', 'errors.csv'].every(isSame)) return 'the same bytes';
  process.exitCode = 1;
  return 'OTHER BYTES';
}

async function calmRun(setting: Setting) {
  const images = setting.sized(20_000);
  const list = await listOf(setting, images);
  const { seconds } = await startCommand(setting, encoding(setting, list, 'calm')).succeeded();
  return { images, list, seconds };
}

export const kills: Trial = async (setting) => {
  const { images, list, seconds } = await calmRun(setting);
  const words = encoding(setting, list, 'killed', '--resume');
  const random = new Random(Date.now() % 2 ** 32);
  for (let killed = 0; killed < KILLS;) {
    const run = startCommand(setting, words);
    // A life is long enough to start, and on average does its share of the work.
    await setTimeout(random.next() * (500 + (2000 * seconds) / KILLS));
    run.child.kill('SIGKILL');
    if ((await run.ended).status === null) {
      killed++;
    } else {
      await run.succeeded();
      setting.report(`a run finished after ${killed} kills: ${verdict(setting, 'killed')}`);
    }
  }
  await startCommand(setting, words).succeeded();
  setting.report(`${images} images, ${KILLS} times kill -9: ${verdict(setting, 'killed')}`);
};

export const cluster: Trial = async (setting) => {
  if (!hasRedis) return setting.report('skipped: it needs redis-server');
  const { images, list } = await calmRun(setting);
  const redis = await startRedis('password');
  const flags = ['--redis', redis.url, '--threads', '1'];
  const words = encoding(setting, list, 'spread', '--resume', ...flags);
  const workers = [1, 2, 3].map(() => startCommand(setting, ['worker', ...flags]));
  let coordinator = startCommand(setting, words);
  const reaches = (share: number) => {
    const shard = `spread.checkpoint/${Math.floor((share * images) / 256)}.shard`;
    return coordinator.until(() => existsSync(path.join(setting.scratch, shard)));
  };
  try {
    await reaches(0.1);
    workers[0].child.kill('SIGKILL');
    await reaches(0.3);
    coordinator.child.kill('SIGKILL');
    await coordinator.ended;
    coordinator = startCommand(setting, words);
    await coordinator.until((said) => said.includes('Resuming'));
    await reaches(0.6);
    await redis.kill();
    await setTimeout(1000);
    await redis.start();
    await coordinator.succeeded();
    const events = 'a worker and the coordinator killed, Redis restarted empty';
    setting.report(`${images} images on three workers, ${events}: ${verdict(setting, 'spread')}`);
  } finally {
    for (const { child } of [coordinator, ...workers]) child.kill('SIGKILL');
    await redis.kill();
  }
};

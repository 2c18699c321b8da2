// Memory and rate as a job grows, and as it gets more cores.

import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import { encoding, listOf, megabytes, startCommand, type Trial } from './trial.ts';

export const memory: Trial = async (setting) => {
  for (const images of [20_000, 200_000].map(setting.sized)) {
    const words = encoding(setting, await listOf(setting, images), 'memory', '--threads', '2');
    const { peak, seconds } = await startCommand(setting, words).succeeded();
    const rate = (images / seconds).toFixed();
    setting.report(`${images} images on two threads: peak ${megabytes(peak)}, ${rate} a second`);
  }
};

/** The whole list is read and frozen, and the run is stopped once it has encoded a while. */
export const list: Trial = async (setting) => {
  const paths = setting.sized(20_000_000);
  const file = await listOf(setting, paths);
  const run = startCommand(setting, encoding(setting, file, 'long', '--threads', '2'));
  const checkpoint = path.join(setting.scratch, 'long.checkpoint');
  await run.until(() => existsSync(path.join(checkpoint, '20.shard')));
  run.child.kill('SIGINT');
  const { peak, seconds } = await run.ended;
  setting.report(
    `${paths} paths read, and 21 shards encoded, in ${seconds.toFixed()} s: peak ${megabytes(peak)}`,
  );
  for (const large of [file, checkpoint]) await rm(large, { recursive: true });
};

export const cores: Trial = async (setting) => {
  const images = setting.sized(20_000);
  const words = encoding(setting, await listOf(setting, images), 'cores');
  const rates: number[] = [];
  for (const mask of ['0', '0,1']) {
    const wrapper = ['taskset', '-c', mask];
    rates.push(images / (await startCommand(setting, words, { wrapper }).succeeded()).seconds);
  }
  const [one, two] = rates.map(Math.round);
  setting.report(`${one} images a second on one CPU, ${two} on two: ${(two / one).toFixed(2)}x`);
};

// The time and memory of `duplicates` as a collection grows, and whether it still finds copies.

import { mkdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { Random } from '../../dist/base/random.js';
import { EDITS, edited } from '../data/edits.ts';
import { quickImage } from '../data/generate.ts';
import { megabytes, type Setting, startCommand, type Trial } from './trial.ts';

/** One image in this many is a copy of the one before it. */
const EVERY = 100;

/** Each copy has a folder of its own, with its original and the images before that. */
const fileOf = (index: number) => `${Math.floor(index / EVERY)}/${index % EVERY}.jpg`;

export async function writeCollection(folder: string, first: number, end: number): Promise<void> {
  const edits = Object.values(EDITS);
  for (let index = first; index < end; index++) {
    const file = path.join(folder, fileOf(index));
    if (index % EVERY === 0) await mkdir(path.dirname(file), { recursive: true });
    if (index % EVERY < EVERY - 1) {
      await quickImage(index).jpeg({ optimiseCoding: false }).toFile(file);
      continue;
    }
    const materials = {
      random: new Random(index),
      other: await quickImage(index).png().toBuffer(),
    };
    const edit = edits[Math.floor(index / EVERY) % edits.length];
    await writeFile(file, await edited(path.join(folder, fileOf(index - 1)), edit, materials));
  }
}

const isPlanted = (paths: string[]) =>
  paths.length === 2 &&
  path.dirname(paths[0]) === path.dirname(paths[1]) &&
  paths.every((file) => Number(path.basename(file, '.jpg')) >= EVERY - 2);

/** Runs the command with an empty cache, and then again. */
export async function measure(
  setting: Pick<Setting, 'scratch' | 'report'>,
  folder: string,
  images: number,
) {
  const cache = path.join(setting.scratch, 'cache');
  const words = ['duplicates', folder, '--cache', cache, '--threads', '1', '--quiet'];
  for (const pass of ['first', 'second']) {
    const { said, peak, cpuSeconds } = await startCommand(setting, words).succeeded();
    const groups = said
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line).paths);
    const found = groups.filter(isPlanted).length;
    setting.report(
      `${images} images, ${pass} run: ${cpuSeconds.toFixed(1)} CPU s, peak ${megabytes(peak)}, ` +
        `${found} of ${Math.floor(images / EVERY)} copies, ${groups.length - found} wrong groups`,
    );
  }
  await rm(cache, { recursive: true });
}

export const duplicates: Trial = async (setting) => {
  const folder = path.join(setting.scratch, 'collection');
  let written = 0;
  for (const images of [20_000, 200_000].map(setting.sized)) {
    await writeCollection(folder, written, images);
    written = images;
    await measure(setting, folder, images);
  }
  await rm(folder, { recursive: true });
};

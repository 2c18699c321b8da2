// How long a new classifier takes: from stored rows against images, and for many classes against few.

import { execFileSync } from 'node:child_process';
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { loadModel } from 'hyperfeatures';
import sharp from 'sharp';
import { mean, range } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { generateImage } from '../data/generate.js';
import { fileAt, inScratch } from '../scale/trial.js';
import { type Experiment, each, percent, table } from './shared.js';

/** The wall time of the command, in seconds. */
function timed(...words: string[]): number {
  const start = performance.now();
  execFileSync(process.execPath, [fileAt('../../dist/cli/bin.cjs'), ...words, '--quiet']);
  return (performance.now() - start) / 1000;
}

const VIEWS = { train: 5, test: 1 };

/** Each class is a generated picture, and its images are random crops of that. */
async function writeClasses(folder: string, count: number): Promise<void> {
  const random = new Random(1);
  const whole = path.join(folder, 'whole.jpg');
  await mkdir(folder);
  sharp.cache(false);
  for (const label of range(count)) {
    await generateImage(whole, label);
    for (const [part, views] of Object.entries(VIEWS)) {
      const own = path.join(folder, part, `class-${label}`);
      await mkdir(own, { recursive: true });
      for (const view of range(views)) {
        const crop = { left: random.below(80), top: random.below(60), width: 240, height: 180 };
        await sharp(whole)
          .extract(crop)
          .toFile(path.join(own, `${view}.jpg`));
      }
    }
  }
}

async function compare(folder: string, seeds: number[], scratch: string) {
  const [images, test] = ['train', 'test'].map((part) => path.join(folder, part));
  const [first, second, rows] = ['first', 'second', 'rows.npy'].map((name) =>
    path.join(scratch, name),
  );
  const runs = await each(seeds, async (seed) => {
    const fromImages = timed(
      'train',
      images,
      '-o',
      first,
      '--task',
      'classify',
      '--seed',
      `${seed}`,
    );
    timed('encode', images, '-m', first, '-o', rows);
    const fromRows = timed('train', rows, '-o', second, '--encoder', first, '--seed', `${seed}`);
    const accuracies = await each(
      [first, second],
      async (file) => (await (await loadModel(file)).evaluate(test)).accuracy,
    );
    return [fromImages, fromRows, ...accuracies];
  });
  const [fromImages, fromRows, ...accuracies] = runs[0].map((_, at) =>
    mean(runs.map((run) => run[at])),
  );
  return [fromImages.toFixed(2), fromRows.toFixed(2), ...accuracies.map((one) => percent(one))];
}

export const timeClassifiers: Experiment = ({ data, seeds }) =>
  inScratch(async (scratch) => {
    const rows = [['15-Scenes', ...(await compare(path.join(data, 'scenes15'), seeds, scratch))]];
    for (const count of [100, 1000]) {
      const folder = path.join(scratch, `${count}`);
      await writeClasses(folder, count);
      rows.push([`${count} generated classes`, ...(await compare(folder, seeds, scratch))]);
    }
    return table(
      ['set', 'from images, s', 'from rows, s', 'accuracy from images, %', 'from rows, %'],
      rows,
    );
  });

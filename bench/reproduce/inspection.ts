// Finding faint flaws in 12-megapixel 16-bit images, through the command and with its defaults.

import { execFileSync } from 'node:child_process';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Evaluation, listImages } from 'hyperfeatures';
import sharp from 'sharp';
import { range } from '../../dist/maths/matrix.js';
import { Random, seedFor } from '../../dist/maths/random.js';
import { generateSurface } from '../data/flaws.js';
import { type Experiment, listOf, percent, type ReproduceOptions, table } from './shared.js';

const SURFACE = { width: 4096, height: 3000, flaws: 6 };
const IMAGES = { train: 40, test: 30 };

interface Trial {
  /** Which of KTH-TIPS's images are tiled. */
  textures: RegExp;
  depth: number;
}

/** Scales 1 and 2 are close-ups, whose grains are as large as flaws. */
const FINE: Trial = { textures: /(cotton|linen|sandpaper|styrofoam).*scale_[3-8]/, depth: 3 };
const ALL: Trial = { textures: /./, depth: 6 };

/** Writes a part's images and its list of boxes. Every fifth image is clean. */
async function generate(
  { data, seeds }: ReproduceOptions,
  trial: Trial,
  folder: string,
  part: 'train' | 'test',
) {
  const textures: string[] = [];
  for await (const { image } of listImages(listOf(data, 'kth', part))) {
    if (trial.textures.test(image as string)) textures.push(image as string);
  }
  new Random(seeds[0]).shuffle(textures);
  const lines = ['path,label,xmin,ymin,xmax,ymax'];
  for (const index of range(IMAGES[part])) {
    const { image, boxes } = await generateSurface({
      ...SURFACE,
      flaws: index % 5 === 4 ? 0 : SURFACE.flaws,
      texture: textures[index],
      depth: trial.depth,
      seed: seedFor(seeds[0], part, index),
    });
    const name = `${part}-${index}.png`;
    await sharp(image.data, { raw: { ...SURFACE, channels: 1 } })
      .toColourspace('grey16')
      .png({ compressionLevel: 1 })
      .toFile(path.join(folder, name));
    const cells = boxes.map(({ label, xmin, ymin, xmax, ymax }) =>
      [label, xmin, ymin, xmax, ymax].join(),
    );
    lines.push(...(cells.length > 0 ? cells : [',,,,']).map((box) => `${name},${box}`));
  }
  await writeFile(path.join(folder, `${part}.csv`), lines.join('\n'));
}

const fileAt = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** Runs the command, and gives its output, its seconds and its peak memory in MB. */
async function run(folder: string, line: string) {
  const start = performance.now();
  const words = [
    '-r',
    fileAt('../scale/probe.cjs'),
    fileAt('../../dist/cli/bin.cjs'),
    ...line.split(' '),
  ];
  const output = execFileSync(process.execPath, words, {
    cwd: folder,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const seconds = (performance.now() - start) / 1000;
  const record = path.join(
    folder,
    (await readdir(folder)).filter((name) => name.endsWith('.peak'))[0],
  );
  const peak = Math.round(Number(await readFile(record, 'utf8')) / 1e6);
  await rm(record);
  return { output, seconds, peak };
}

const inspect =
  (trial: Trial): Experiment =>
  async (options) => {
    const folder = await mkdtemp(path.join(tmpdir(), 'hyperfeatures-'));
    try {
      for (const part of ['train', 'test'] as const) await generate(options, trial, folder, part);
      const training = await run(
        folder,
        `train train.csv --task regions --seed ${options.seeds[0]} -o model`,
      );
      const evaluation: Evaluation = JSON.parse(
        (await run(folder, 'evaluate test.csv -m model --json')).output,
      );
      const many = await run(folder, 'predict test.csv -m model -o all.jsonl');
      const one = await run(folder, 'predict test-0.png -m model -o one.jsonl');
      const rows = [
        ['flaws found', `${percent(evaluation.objectRecall ?? 0, 1)}% of ${evaluation.objects}`],
        ['false alarms an image', `${evaluation.falseAlarmsPerImage?.toFixed(2)}`],
        [`train, ${IMAGES.train} images`, `${training.seconds.toFixed()} s, ${training.peak} MB`],
        [
          `predict, ${IMAGES.test} images`,
          `${(many.seconds / IMAGES.test).toFixed(2)} s an image, ${many.peak} MB`,
        ],
        ['predict, one image, with start-up', `${one.seconds.toFixed(2)} s, ${one.peak} MB`],
      ];
      return table(['', ''], rows);
    } finally {
      await rm(folder, { recursive: true });
    }
  };

export const inspectFineSurfaces = inspect(FINE);
export const inspectAllSurfaces = inspect(ALL);

import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { type Evaluation, listImages } from 'hyperfeatures';
import sharp from 'sharp';
import { range } from '../../dist/base/matrix.js';
import { Random, seedFor } from '../../dist/base/random.js';
import { blemishOf, generateSurface } from '../data/flaws.ts';
import { inScratch, megabytes, startCommand } from '../scale/trial.ts';
import { type Experiment, each, listOf, percent, type ReproduceOptions, table } from './shared.ts';

const SURFACE = { width: 4096, height: 3000, flaws: 6 };
const IMAGES = { train: 40, test: 30 };

interface Trial {
  /** Which of KTH-TIPS's images are tiled. */
  textures: RegExp;
  depth: number;
  /** Whether to keep textures with blemishes of their own, which tiling repeats as unmarked flaws. */
  keepsBlemishes?: boolean;
}

/** As a share of a flaw's depth. */
const DEEPEST_BLEMISH = 0.5;

/** Scales 1 and 2 are close-ups, whose grains are as large as flaws. */
const FINE: Trial = { textures: /(cotton|linen|sandpaper|styrofoam).*scale_[3-8]/, depth: 3 };
const ALL: Trial = { textures: /./, depth: 6 };

/** Writes a part's images and its list of boxes. Every fifth image is clean. */
async function generate(
  { data }: ReproduceOptions,
  trial: Trial,
  seed: number,
  folder: string,
  part: 'train' | 'test',
) {
  const textures: string[] = [];
  for await (const { image } of listImages(listOf(data, 'kth', part))) {
    const file = image as string;
    if (!trial.textures.test(file)) continue;
    const isClean = trial.keepsBlemishes || (await blemishOf(file)) < DEEPEST_BLEMISH * trial.depth;
    if (isClean) textures.push(file);
  }
  new Random(seed).shuffle(textures);
  const lines = ['path,label,xmin,ymin,xmax,ymax'];
  for (const index of range(IMAGES[part])) {
    const { image, boxes } = await generateSurface({
      ...SURFACE,
      flaws: index % 5 === 4 ? 0 : SURFACE.flaws,
      texture: textures[index],
      depth: trial.depth,
      seed: seedFor(seed, part, index),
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

async function measure(options: ReproduceOptions, trial: Trial, seed: number, scratch: string) {
  const run = (line: string) => startCommand({ scratch }, [...line.split(' '), '-q']).succeeded();
  for (const part of ['train', 'test'] as const)
    await generate(options, trial, seed, scratch, part);
  const training = await run(`train train.csv --task regions --seed ${seed} -o model`);
  const { said } = await run('evaluate test.csv -m model --json');
  const { objects, objectRecall = 0, falseAlarmsPerImage = 0 }: Evaluation = JSON.parse(said);
  const many = await run('predict test.csv -m model -o all.jsonl');
  const one = await run('predict test-0.png -m model -o one.jsonl');
  const cost = ({ seconds, peak }: typeof one, images = 1) =>
    `${(seconds / images).toPrecision(3)} s, ${megabytes(peak)}`;
  return [
    seed,
    `${percent(objectRecall ?? 0, 1)}% of ${objects}`,
    falseAlarmsPerImage.toFixed(2),
    cost(training),
    cost(many, IMAGES.test),
    cost(one),
  ];
}

const HEADER = ['flaws found', 'false alarms an image', 'train', 'predict, each', 'one alone'];

const inspect =
  (trial: Trial): Experiment =>
  async (options) =>
    table(
      ['seed', ...HEADER],
      await each(options.seeds, (seed) =>
        inScratch((scratch) => measure(options, trial, seed, scratch)),
      ),
    );

export const inspectFineSurfaces = inspect(FINE);
export const inspectBlemishedSurfaces = inspect({ ...FINE, keepsBlemishes: true });
export const inspectAllSurfaces = inspect(ALL);

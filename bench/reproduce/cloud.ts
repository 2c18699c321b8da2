// The cloud features paper's experiment on MSRC, and our default beside it:
//   node bench/reproduce/cloud.ts [figure|default|cost]

import path from 'node:path';
import { type Model, type TrainOptions, train } from 'hyperfeatures';
import { mean } from '../../dist/base/matrix.js';
import { collect } from '../../dist/datasets/examples.js';
import type { Inputs } from '../../dist/datasets/inputs.js';
import { type ReproduceOptions, table } from './shared.ts';

const CLASSES = ['car', 'face', 'plane', 'cow', 'bike'];

interface Split {
  training: Inputs;
  test: Inputs;
  palette: string;
}

function msrc(data: string) {
  const at = (name: string) => path.join(data, 'msrc', name);
  return { training: at('train.csv'), test: at('test.csv'), palette: at('palette.csv') };
}

const trainOn = ({ training, palette }: Split, options: TrainOptions) =>
  train(training, { task: 'cloud', classes: CLASSES, palette, ...options });

/** Each class's average precision, in the order of CLASSES. */
async function precisionsOf(model: Model, test: Inputs): Promise<number[]> {
  const { classes } = await model.evaluate(test);
  return CLASSES.map((name) => classes.find(({ label }) => label === name)?.averagePrecision ?? 0);
}

/** The same, as means over some seeds. */
async function precisions(split: Split, options: TrainOptions, seeds: number[]): Promise<number[]> {
  const runs: number[][] = [];
  for (const seed of seeds) {
    const model = await trainOn(split, { ...options, seed });
    runs.push(await precisionsOf(model, split.test));
    await model.close();
  }
  return CLASSES.map((_, index) => mean(runs.map((run) => run[index])));
}

const cells = (values: number[]) => [...values, mean(values)].map((value) => value.toFixed(3));

/** A quarter of the paper's 256, which take four times as long. */
const FIGURE_MODELS = 64;
const FIGURE_RADII = [15, 30, 60, 90];

/** Fig. 4, with each precision-recall curve given as its average precision. */
export async function reproduceCloud({ data, seeds }: ReproduceOptions): Promise<string> {
  const rows: string[][] = [];
  for (const architecture of [1, 2, 3, 4]) {
    const hasParts = architecture > 1;
    for (const radius of hasParts ? FIGURE_RADII : FIGURE_RADII.slice(0, 1)) {
      const options = { preset: 'paper', models: FIGURE_MODELS, architecture, radius } as const;
      const found = await precisions(msrc(data), options, seeds);
      rows.push([`Arc${architecture}`, hasParts ? `${radius}` : '', ...cells(found)]);
    }
  }
  const caption = `Average precision on MSRC's test patches: the preset paper, with ${FIGURE_MODELS} models.`;
  return `${caption}\n\n${table(['architecture', 't', ...CLASSES, 'mean'], rows)}`;
}

const ARC1: TrainOptions = { architecture: 1, configurations: 2, models: 320 };

/** Each is kept if it helps. The last give Arc1 as many anchors as the default has, and more. */
const ARC1_CHANGES: TrainOptions[] = [
  { rootSift: true },
  { ridge: 0.01 },
  { ridge: 0.001 },
  { basisWidth: 0.6 },
  { basisWidth: 1.2 },
  { epsilon: 0.02 },
  { models: 640 },
  { models: 1024 },
];

/** Tunes Arc1 on a third of the training images, having trained on the rest. */
async function tuneArc1(data: string, seed: number): Promise<TrainOptions> {
  const { training, palette } = msrc(data);
  const examples = await collect(training);
  const part = (isHeld: boolean) => examples.filter((_, index) => (index % 3 === 1) === isHeld);
  const split = { training: part(false), test: part(true), palette };
  let best = { options: ARC1, precision: -1 };
  for (const change of [{}, ...ARC1_CHANGES]) {
    const options = { ...best.options, ...change };
    const precision = mean(await precisions(split, options, [seed]));
    if (precision > best.precision) best = { options, precision };
  }
  return best.options;
}

/** Runs some work, and gives its seconds on the clock and on all the threads. */
async function timed<T>(work: () => Promise<T>) {
  const [start, usage] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(usage);
  return { result, wall: (performance.now() - start) / 1000, cpu: (user + system) / 1e6 };
}

/** The default, which chooses its architectures and radii, against the root alone at its best. */
export async function compareWithArc1({ data, seeds }: ReproduceOptions): Promise<string> {
  const split = msrc(data);
  const runs: number[][] = [];
  const notes: string[] = [];
  for (const seed of seeds) {
    const { result: model, wall, cpu } = await timed(() => trainOn(split, { seed }));
    runs.push(await precisionsOf(model, split.test));
    const choices = model
      .inspect()
      .classes.map(({ label, architecture, radius }) => `${label} ${architecture} t=${radius}`);
    const time = `${wall.toFixed(0)} s (${cpu.toFixed(0)} s of CPU)`;
    notes.push(`- Seed ${seed} trained in ${time}, and chose ${choices.join(', ')}.`);
    await model.close();
  }
  const ours = CLASSES.map((_, index) => mean(runs.map((run) => run[index])));
  const tuned = await tuneArc1(data, seeds[0]);
  const baseline = await precisions(split, tuned, seeds);
  const rows = [
    ['default', ...cells(ours)],
    ['Arc1, tuned', ...cells(baseline)],
  ];
  return [
    "Average precision on MSRC's test patches.\n",
    `${table(['', ...CLASSES, 'mean'], rows)}\n`,
    `- The default's mean is ${(mean(ours) / mean(baseline)).toFixed(2)} times Arc1's.`,
    `- Arc1's settings are ${JSON.stringify(tuned)}.`,
    ...notes,
  ].join('\n');
}

/** The time and memory of the paper's setting. The memory is the process's, so run this first. */
export async function measurePaperSetting({ data, seeds }: ReproduceOptions): Promise<string> {
  const split = msrc(data);
  const images = await collect(split.test);
  const rows: string[][] = [];
  for (const label of CLASSES) {
    const options = { preset: 'paper', radius: 90, threads: 2, seed: seeds[0] } as const;
    const training = await timed(() => trainOn(split, { ...options, classes: [label] }));
    const model = training.result;
    const scoring = await timed(async () => {
      for await (const { error } of model.predictAll(images)) if (error) throw error;
    });
    const precision = (await precisionsOf(model, split.test))[CLASSES.indexOf(label)];
    await model.close();
    const rates = [images.length / scoring.wall, images.length / scoring.cpu];
    const figures = [training.wall, training.cpu, ...rates].map((value) => value.toFixed(1));
    rows.push([label, ...figures, precision.toFixed(3)]);
  }
  const header = ['training, s', 'of CPU', 'images a second', 'a CPU second', 'average precision'];
  return [
    'The preset paper (Arc4, 256 models of 5 + 5 anchors) at t = 90, on two threads.\n',
    `${table(['class', ...header], rows)}\n`,
    `The process's peak memory was ${Math.round(process.resourceUsage().maxRSS / 1024)} MB.`,
  ].join('\n');
}

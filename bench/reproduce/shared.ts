// What the experiments have in common.

import path from 'node:path';
import { type Evaluation, type ModelSummary, type TrainOptions, train } from 'hyperfeatures';
import { mean } from '../../dist/base/matrix.js';

export interface ReproduceOptions {
  /** The folder that holds the data sets. */
  data: string;
  /** Figures are means over these. */
  seeds: number[];
}

/** Gives Markdown. */
export type Experiment = (options: ReproduceOptions) => Promise<string>;

export function table(header: string[], rows: (string | number)[][]): string {
  const lines = [header, header.map(() => '---'), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export const percent = (rate: number, digits = 2) => (100 * rate).toFixed(digits);

const SETS = {
  voc: { task: 'classify', lists: 'voc2005/*.csv' },
  kth: { task: 'classify', lists: 'kth-tips/*.csv' },
  scenes: { task: 'classify', lists: 'scenes15/*' },
  uiuc: { task: 'classify', lists: 'uiuc/*.csv' },
  'uiuc-5': { task: 'classify', lists: 'uiuc/*.csv', training: 'uiuc/train-5.csv' },
  eurosat: { task: 'classify', lists: 'eurosat/*' },
  regions: { task: 'regions', lists: 'voc2005/*-boxes.csv' },
} as const;

export type SetName = keyof typeof SETS;

/** The sets of whole images. */
export const CLASSIFIED = ['uiuc', 'uiuc-5', 'eurosat', 'voc', 'scenes', 'kth'] as const;

export function listOf(data: string, set: SetName, part: 'train' | 'test') {
  const { lists, training }: { lists: string; training?: string } = SETS[set];
  return path.join(data, (part === 'train' && training) || lists.replace('*', part));
}

/** The paper's regions, whatever the annotations would suggest. */
const REGIONS = { size: '320x240', region: 96, regionStride: 24, labelBy: 'centre' } as const;

export const trainOn = (data: string, set: SetName, options: TrainOptions) =>
  train(listOf(data, set, 'train'), {
    task: SETS[set].task,
    ...(set === 'regions' && REGIONS),
    ...options,
  });

/** The evaluations of one setting, one for each seed. */
export class Results {
  readonly evaluations: Evaluation[];

  /** Those that each model recorded. */
  readonly settings: ModelSummary['settings'][];

  constructor(evaluations: Evaluation[], settings: Results['settings'] = []) {
    this.evaluations = evaluations;
    this.settings = settings;
  }

  /** The mean of a figure, as a percentage. */
  of(pick: (evaluation: Evaluation) => number | null | undefined, digits = 2): string {
    return percent(mean(this.evaluations.map((one) => pick(one) ?? Number.NaN)), digits);
  }

  get miss(): string {
    return this.of(({ meanMissRate }) => meanMissRate);
  }

  get accuracy(): string {
    return this.of(({ meanClassAccuracy }) => meanClassAccuracy);
  }

  get hits(): string {
    return this.of(({ meanEqualErrorHitRate }) => meanEqualErrorHitRate);
  }

  get labels(): string[] {
    return this.evaluations[0].classes.map(({ label }) => label);
  }
}

const known = new Map<string, Results>();

/** Trains on a set's training part and evaluates on its test part. Experiments share their runs. */
export async function measure(
  { data, seeds }: ReproduceOptions,
  set: SetName,
  options: TrainOptions,
) {
  const key = JSON.stringify([set, Object.entries(options).sort()]);
  const evaluations: Evaluation[] = [];
  const settings: Results['settings'] = [];
  for (const seed of known.has(key) ? [] : seeds) {
    console.error(`${set}, seed ${seed}: ${JSON.stringify(options)}`);
    const model = await trainOn(data, set, { ...options, seed });
    evaluations.push(await model.evaluate(listOf(data, set, 'test')));
    settings.push(model.inspect().settings);
    await model.close();
  }
  const results = known.get(key) ?? new Results(evaluations, settings);
  known.set(key, results);
  return results;
}

/** Maps in turn, since one training already uses every core. */
export async function each<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
) {
  const results: Result[] = [];
  for (const item of items) results.push(await work(item));
  return results;
}

// The task anomaly: trained on good images alone, with the defaults.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { type Evaluation, train } from 'hyperfeatures';
import { mean, range, sum } from '../../dist/base/matrix.js';
import { type TrayOptions, writeTrays } from '../../examples/trays.ts';
import { inScratch } from '../scale/trial.ts';
import { type Experiment, each, percent, Results, table } from './shared.ts';

interface Inputs {
  good: string;
  test: string;
  annotations?: string;
}

function inMvtecLayout(folder: string): Inputs {
  const [good, test, masks] = ['train', 'test', 'ground_truth'].map((name) =>
    path.join(folder, name),
  );
  return { good, test, annotations: existsSync(masks) ? masks : undefined };
}

async function trial({ good, test, annotations }: Inputs, seed: number): Promise<Evaluation> {
  console.error(`${good}, seed ${seed}`);
  const model = await train(good, { task: 'anomaly', seed });
  return model.evaluate(test, { annotations }).finally(() => model.close());
}

const TRAYS: Record<string, TrayOptions> = {
  'trays, fixed places': {},
  'trays, fixed places, grey': { isGrey: true },
  'trays, loose': { isLoose: true },
  'trays, loose, grey': { isLoose: true, isGrey: true },
};

/** Each seed draws trays of its own. */
const trayTrial = (options: TrayOptions, seed: number) =>
  inScratch(async (scratch) => {
    await writeTrays(scratch, { train: 200, test: 40 }, options, 1000 + seed);
    return trial(inMvtecLayout(scratch), seed);
  });

const HEADER = [
  'set',
  'image AUROC',
  'pixel AUROC',
  'false rejects',
  'escapes',
  'level 0 alone',
  'levels 0 and 1',
];

function rowOf(name: string, evaluations: Evaluation[]) {
  const results = new Results(evaluations);
  const figures = (['imageAuroc', 'pixelAuroc', 'falseRejectRate', 'escapeRate'] as const).map(
    (key) => (evaluations[0][key] === null ? '' : results.of((one) => one[key], 1)),
  );
  const levels = range(2).map((depth) =>
    results.of(({ byLevels }) => 1 - (byLevels[depth].meanMissRate ?? Number.NaN), 1),
  );
  return [name, ...figures, ...levels];
}

export const findAnomalies: Experiment = async ({ data, seeds }) => {
  const tiles = (part: string) => path.join(data, 'magnetic-tile', `good-${part}.csv`);
  const sets: [string, (seed: number) => Promise<Evaluation>][] = [];
  for (const name of ['bottle', 'paper', 'screw'])
    sets.push([name, (seed) => trial(inMvtecLayout(path.join(data, 'anomaly', name)), seed)]);
  sets.push([
    'magnetic tile',
    (seed) => trial({ good: tiles('train'), test: tiles('test') }, seed),
  ]);
  for (const [name, options] of Object.entries(TRAYS))
    sets.push([name, (seed) => trayTrial(options, seed)]);

  const measured = await each(sets, ([, run]) => each(seeds, run));
  const good = measured.map((runs) =>
    runs.flatMap(({ byLabel = [] }) => byLabel.filter(({ label }) => label === 'good')),
  );
  const [rejected, images] = (['rejected', 'images'] as const).map((key) =>
    sum(good.map((runs) => mean(runs.map((one) => one[key])))),
  );
  const rows = sets.map(([name], index) => rowOf(name, measured[index]));
  return `${table(HEADER, rows)}\n\nOf all ${images} good test images, ${percent(rejected / images, 1)}% are rejected.`;
};

// The task regions on real flaws: the magnetic tiles, with their masks.

import path from 'node:path';
import { type Evaluation, type TrainOptions, train } from 'hyperfeatures';
import { mean } from '../../dist/base/matrix.js';
import { type Experiment, each, percent, type ReproduceOptions, Results, table } from './shared.ts';

const listOf = (data: string, part: 'train' | 'test') =>
  path.join(data, 'magnetic-tile', `${part}.csv`);

const trainOnTiles = (data: string, options: TrainOptions) =>
  train(listOf(data, 'train'), { task: 'regions', ...options });

export const alarmsOf = (runs: { falseAlarmsPerImage?: number }[]) =>
  mean(runs.map(({ falseAlarmsPerImage = Number.NaN }) => falseAlarmsPerImage)).toFixed(2);

export const inspectTiles: Experiment = async ({ data, seeds }) => {
  const evaluations = await each(seeds, async (seed): Promise<Evaluation> => {
    const model = await trainOnTiles(data, { seed });
    return model.evaluate(listOf(data, 'test')).finally(() => model.close());
  });
  const found = new Results(evaluations).of(({ objectRecall }) => objectRecall, 1);
  return table(
    ['flaws', 'found', 'false alarms an image'],
    [[evaluations[0].objects ?? 0, found, alarmsOf(evaluations)]],
  );
};

async function heldOutRow({ data, seeds }: ReproduceOptions, colourWeight: number) {
  const runs = await each(seeds, async (seed) => {
    const model = await trainOnTiles(data, { seed, colourWeight });
    await model.close();
    return model.heldOut ?? { images: 0 };
  });
  const found = runs.map(({ objectRecall }) => objectRecall ?? Number.NaN);
  return [
    colourWeight,
    percent(mean(found), 1),
    found.map((recall) => percent(recall, 1)).join(', '),
    alarmsOf(runs),
  ];
}

/** On the training images alone, by training's own validation. */
export const compareColourWeights: Experiment = async (options) =>
  table(
    ['colourWeight', 'found', 'by seed', 'false alarms an image'],
    await each([0.5, 1], (weight) => heldOutRow(options, weight)),
  );

// How many images a classifier finds familiar: its own test images, another set's, and dead frames.

import path from 'node:path';
import { type ImageInput, type Model, type Preset, train } from 'hyperfeatures';
import { mean, sum } from '../../dist/base/matrix.js';
import { deadFrames } from '../data/dead-frames.ts';
import { type Experiment, each, percent, table } from './shared.ts';

const SETS = {
  'KTH-TIPS': 'kth-tips/*.csv',
  'VOC 2005': 'voc2005/*.csv',
  '15-Scenes': 'scenes15/*',
  UIUC: 'uiuc/*.csv',
  EuroSAT: 'eurosat/*',
};

type SetName = keyof typeof SETS;

async function verdicts(model: Model, images: string | ImageInput[]): Promise<number[]> {
  const found: number[] = [];

  for await (const { prediction, error } of model.predictAll(images)) {
    if (error) throw error;
    found.push(Number(prediction.isFamiliar));
  }
  return found;
}

const compare =
  (runs: [SetName, Preset][]): Experiment =>
  async ({ data, seeds }) => {
    const listOf = (set: SetName, part: string) => path.join(data, SETS[set].replace('*', part));
    const frames = deadFrames();
    const rows = await each(runs, async ([set, preset]) => {
      const other = set === 'VOC 2005' ? 'KTH-TIPS' : 'VOC 2005';
      const ofSeeds = await each(seeds, async (seed) => {
        const model = await train(listOf(set, 'train'), { task: 'classify', preset, seed });
        const [own, foreign, dead] = await each(
          [listOf(set, 'test'), listOf(other, 'test'), frames],
          (images) => verdicts(model, images),
        );
        await model.close();
        return [percent(mean(own), 1), percent(mean(foreign), 1), sum(dead)];
      });
      return [
        set,
        preset,
        ...ofSeeds[0].map((_, column) => ofSeeds.map((one) => one[column]).join(', ')),
      ];
    });
    return table(
      [
        'model',
        'preset',
        'own test images, %',
        "VOC's (for VOC: KTH-TIPS's), %",
        `of ${frames.length} dead frames`,
      ],
      rows,
    );
  };

export const familiarityBySet = compare(
  (Object.keys(SETS) as SetName[]).map((set) => [set, 'default']),
);

export const familiarityByPreset = compare(
  (['fast', 'accurate', 'paper', 'search'] as const).map((preset) => ['KTH-TIPS', preset]),
);

// The presets on every data set, and what each ingredient of the accurate one gives.

import type { Preset, TrainOptions } from 'hyperfeatures';
import { PRESETS } from '../../dist/model/presets.js';
import { type Experiment, each, measure, table } from './shared.ts';

const HEADER = [
  'VOC miss rate',
  '15-Scenes accuracy',
  'KTH-TIPS accuracy',
  'KTH-TIPS hits at equal error',
  'regions accuracy',
  'regions miss rate',
];

const comparePresets =
  (presets: Preset[]): Experiment =>
  async (options) => {
    const rows = await each(presets, async (preset) => {
      const given = preset === 'default' ? {} : { preset };
      const [voc, scenes, kth, regions] = await each(
        ['voc', 'scenes', 'kth', 'regions'] as const,
        (set) => measure(options, set, given),
      );
      return [
        preset,
        voc.miss,
        scenes.accuracy,
        kth.accuracy,
        kth.hits,
        regions.accuracy,
        regions.miss,
      ];
    });
    return table(['preset', ...HEADER], rows);
  };

export const defaultPreset = comparePresets(['default']);
export const accuratePreset = comparePresets(['accurate']);
export const otherPresets = comparePresets(['fast', 'paper']);

const { words, colour } = PRESETS.accurate;

const CHANGES: Record<string, TrainOptions> = {
  none: {},
  'VLAD for Fisher vectors': { outputs: 'vlad' },
  'histograms for Fisher vectors': { outputs: 'histogram' },
  'no root SIFT': { rootSift: false },
  'a stride of 8': { stride: 8 },
  'no coordinates': { coordinates: 0 },
  'no colour': { colour: 0 },
  'no mirror image': { mirror: 0 },
  'a spatial pyramid of 1x3 added': { spatialPyramid: '1x3', memory: 1024 },
  'a level of 64 words added': { words: [...words, 64], colour },
};

export const ablation: Experiment = async (options) => {
  const both = (given: TrainOptions) =>
    each(['voc', 'scenes'] as const, (set) =>
      measure(options, set, { preset: 'accurate', ...given }),
    );
  const rows = await each(Object.entries(CHANGES), async ([name, given]) => {
    const [voc, scenes] = await both(given);
    return [name, voc.miss, scenes.accuracy, scenes.miss];
  });
  return table(['change', 'VOC miss rate', '15-Scenes accuracy', '15-Scenes miss rate'], rows);
};

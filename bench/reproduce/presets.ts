// The presets on every data set, and what each ingredient of the accurate one gives.

import type { Preset, TrainOptions } from 'hyperfeatures';
import { PRESETS } from '../../dist/settings.js';
import { type Experiment, each, measure, table } from './shared.js';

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

export const histogramPresets = comparePresets(['default', 'fast', 'paper']);
export const accuratePreset = comparePresets(['accurate']);

const { words, colour } = PRESETS.accurate;

const WITHOUT: Record<string, TrainOptions> = {
  nothing: {},
  'Fisher vectors (VLAD instead)': { outputs: 'vlad' },
  'Fisher vectors (histograms instead)': { outputs: 'histogram' },
  'root SIFT': { rootSift: false },
  'the stride of 4 (8 instead)': { stride: 8 },
  'the spatial pyramid': { spatialPyramid: '1x1' },
  coordinates: { coordinates: 0 },
  colour: { colour: 0 },
  'level 1': { words: words[0], colour },
};

export const ablation: Experiment = async (options) => {
  const both = (given: TrainOptions) =>
    each(['voc', 'scenes'] as const, (set) =>
      measure(options, set, { preset: 'accurate', ...given }),
    );
  const rows = await each(Object.entries(WITHOUT), async ([name, given]) => {
    const [voc, scenes] = await both(given);
    return [name, voc.miss, scenes.accuracy, scenes.miss];
  });
  return table(['without', 'VOC miss rate', '15-Scenes accuracy', '15-Scenes miss rate'], rows);
};

// The experiments of the hyperfeatures paper, under the presets paper and default.

import type { TrainOptions } from 'hyperfeatures';
import { range, sum } from '../../dist/base/matrix.js';
import {
  type Experiment,
  each,
  measure,
  type ReproduceOptions,
  type SetName,
  table,
} from './shared.ts';

const PRESETS = ['paper', 'default'] as const;

async function missByLevels(
  options: ReproduceOptions,
  set: SetName,
  words: number[],
): Promise<string> {
  const rows = await each(PRESETS, async (preset) => {
    const results = await measure(options, set, { preset, words });
    const ofClass = (label: string, index: number) => [
      preset,
      label,
      ...range(words.length).map((depth) =>
        results.of(({ byLevels }) => byLevels[depth].missRates[index]),
      ),
    ];
    const means = range(words.length).map((depth) =>
      results.of(({ byLevels }) => byLevels[depth].meanMissRate),
    );
    return [...results.labels.map(ofClass), [preset, '**mean**', ...means]];
  });
  return table(
    [
      'preset',
      'class',
      ...range(words.length).map((depth) => (depth ? `levels 0-${depth}` : 'level 0')),
    ],
    rows.flat(),
  );
}

const FOUR_HUNDREDS = [100, 100, 100, 100];

export const figure5: Experiment = (options) => missByLevels(options, 'voc', [200, 100, 100, 100]);

export const figure6: Experiment = (options) => missByLevels(options, 'kth', FOUR_HUNDREDS);

/** The paper's hit rates, in the alphabetical order of the materials' full names. */
const FIGURE_7 = {
  vq: [97.2, 88.1, 100, 86.1, 94.4, 77.8, 94.4, 83.3, 91.7, 88.9],
  gmm: [100, 88.9, 100, 88.9, 91.6, 86.1, 94.4, 83.3, 91.7, 91.7],
};

export const figure7: Experiment = async (options) => {
  let labels: string[] = [];
  const rows = await each(['vq', 'gmm'] as const, async (coder) => {
    const ours = await each(PRESETS, async (preset) => {
      const results = await measure(options, 'kth', {
        preset,
        words: FOUR_HUNDREDS,
        ...(coder === 'vq' && { coder }),
      });
      labels = results.labels;
      const hits = labels.map((_, index) =>
        results.of(({ classes }) => classes[index].equalErrorHitRate, 1),
      );
      return [coder, preset, ...hits, results.hits];
    });
    return [
      [coder, 'published', ...FIGURE_7[coder], (sum(FIGURE_7[coder]) / 10).toFixed(2)],
      ...ours,
    ];
  });
  return table(['coder', '', ...labels, 'mean'], rows.flat());
};

/** VQ, VQ + LDA, GMM and GMM + LDA. */
const FIGURE_8 = [
  { words: [50, 50, 50, 50], published: ['8.29', '8.26', '6.39', '3.90'] },
  { words: [200, 100, 100, 100], published: ['6.82', '6.82', '4.64', '3.70'] },
];

export const figure8: Experiment = async (options) => {
  const rows = await each(FIGURE_8, async ({ words, published }) => {
    const codings: TrainOptions[] = [
      { coder: 'vq' },
      { coder: 'vq', topics: words },
      {},
      { topics: words },
    ];
    const ours = await each(PRESETS, async (preset) => [
      preset,
      ...(await each(
        codings,
        async (coding) => (await measure(options, 'voc', { preset, words, ...coding })).miss,
      )),
    ]);
    return [['published', ...published], ...ours].map((row) => [words.join('-'), ...row]);
  });
  return table(['words', '', 'VQ', 'VQ + LDA', 'GMM', 'GMM + LDA'], rows.flat());
};

const FIGURE_9 = [
  { words: [600], published: '8.35' },
  { words: [300, 300], published: '7.77' },
  { words: [400, 200], published: '7.41' },
  { words: [200, 200, 200], published: '6.57' },
  { words: [150, 150, 150, 150], published: '7.30' },
];

export const figure9: Experiment = async (options) => {
  const miss = async (given: TrainOptions) =>
    (await measure(options, 'voc', { coder: 'vq', ...given })).miss;
  const topics = [30, 100, 200];
  const left = await each(PRESETS, (preset) =>
    each([30, 100], async (words) => [
      preset,
      words,
      ...(await each(topics, (count) => miss({ preset, words: [words, words], topics: count }))),
    ]),
  );
  const right = await each(FIGURE_9, async ({ words, published }) => [
    words.join('-'),
    published,
    ...(await each(PRESETS, (preset) => miss({ preset, words }))),
  ]);
  return [
    table(
      ['preset', 'words at two levels', ...topics.map((count) => `${count} topics`)],
      left.flat(),
    ),
    table(['words', 'published', ...PRESETS], right),
  ].join('\n\n');
};

export const figure10: Experiment = async (options) => {
  const rows = await each(PRESETS, (preset) =>
    each(['3x3x3', '5x5x3', '7x7x3'], async (neighbourhood) => {
      const results = await measure(options, 'voc', {
        preset,
        words: FOUR_HUNDREDS,
        neighbourhood,
      });
      return [
        preset,
        neighbourhood,
        ...range(4).map((depth) => results.of(({ byLevels }) => byLevels[depth].meanMissRate)),
      ];
    }),
  );
  return table(
    ['preset', 'neighbourhood', 'level 0', 'levels 0-1', 'levels 0-2', 'levels 0-3'],
    rows.flat(),
  );
};

/** The diagonal of the paper's confusion matrix: bicycle, car, motorbike, person, background. */
const FIGURE_12 = ['42.2', '63.0', '41.0', '55.7', '43.8', '49.1'];

export const figure12: Experiment = async (options) => {
  let labels: string[] = [];
  const ours = await each(PRESETS, async (preset) => {
    const results = await measure(options, 'regions', preset === 'default' ? {} : { preset });
    labels = results.labels;
    const missAt = (depth: number) =>
      results.of(({ byLevels }) => byLevels.at(depth)?.meanMissRate);
    const right = labels.map((_, index) => results.of(({ classes }) => classes[index].accuracy, 1));
    return [preset, ...right, results.accuracy, missAt(0), missAt(-1)];
  });
  return table(
    ['', ...labels, 'mean', 'miss rate, level 0', 'all levels'],
    [['published', ...FIGURE_12, '', ''], ...ours],
  );
};

import { listImages, type TrainOptions } from 'hyperfeatures';
import { mean, range, sum } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { defaultsOf } from '../../dist/base/settings.js';
import { LEVELS } from '../../dist/features/settings.js';
import { rank, rankingFigures } from '../../dist/scoring/metrics.js';
import { inScratch, megabytes, startNode } from '../scale/trial.ts';
import {
  CLASSIFIED,
  type Experiment,
  each,
  listOf,
  measure,
  percent,
  type ReproduceOptions,
  type SetName,
  table,
  trainOn,
} from './shared.ts';

const { words, colour } = defaultsOf(LEVELS);

/** One level of as many words, with the best settings that were found for it on VOC's training images. */
const ONE_LEVEL: TrainOptions = {
  words: sum(words),
  colour,
  pca: 96,
  varianceFloor: 0.4,
  temperature: 1.5,
};

/** That search was for upright patches. */
const UPRIGHT_CELL_SIZE = 5;

/** A model's settings, its accuracy, and its miss rate as a function of a weight for each test image. */
async function trial(data: string, set: SetName, options: TrainOptions) {
  console.error(`${set}: ${JSON.stringify(options)}`);
  const examples = await Array.fromAsync(listImages(listOf(data, set, 'test')));
  const model = await trainOn(data, set, options);
  const predictions = await Array.fromAsync(model.predictAll(examples), (one) => one.prediction);
  await model.close();
  const members = Map.groupBy(examples.keys(), (row) => examples[row].label);
  const rankings = model.classes.map((label) =>
    rank(
      Float32Array.from(predictions, (one) => one?.scores?.[label] ?? 0),
      (row) => examples[row].label === label,
    ),
  );
  return {
    settings: model.inspect().settings,
    images: examples.length,
    accuracy: mean(
      [...members].map(([label, rows]) =>
        mean(rows.map((row) => Number(predictions[row]?.label === label))),
      ),
    ),
    missRate: (weights: Float32Array) =>
      mean(rankings.map((one) => rankingFigures(one, weights)?.missRate ?? 0)),
  };
}

const RESAMPLES = 1000;

async function compareOn({ data, seeds }: ReproduceOptions, set: SetName) {
  const pairs = await each(seeds, async (seed) => {
    const two = await trial(data, set, { seed });
    const { invariance, coordinates, colourWeight } = two.settings;
    const cellSize = invariance === 'none' ? UPRIGHT_CELL_SIZE : 'auto';
    const chosen = { invariance, coordinates, colourWeight, cellSize, seed } as const;
    return [await trial(data, set, { ...ONE_LEVEL, ...chosen }), two];
  });
  const [[{ images }]] = pairs;
  const missRates = (weights: Float32Array) =>
    [0, 1].map((side) => mean(pairs.map((pair) => pair[side].missRate(weights))));
  const random = new Random(0);
  const gaps = Float64Array.from(range(RESAMPLES), () => {
    const weights = new Float32Array(images);
    for (const _ of weights) weights[random.below(images)]++;
    const [one, two] = missRates(weights);
    return two - one;
  }).sort();
  return [
    set,
    ...[0, 1].map((side) => percent(mean(pairs.map((pair) => pair[side].accuracy)))),
    ...missRates(new Float32Array(images).fill(1)).map((rate) => percent(rate, 3)),
    [0.025, 0.975].map((share) => percent(gaps[share * RESAMPLES], 3)).join(' to '),
  ];
}

export const compareLevels: Experiment = async (options) =>
  table(
    [
      'set',
      'accuracy, one level',
      'two',
      'miss rate, one level',
      'two',
      '95% interval of the difference',
    ],
    await each(CLASSIFIED, (set) => compareOn(options, set)),
  );

/** Both levels of `accurate`, which has only the first for upright images, and the first alone. */
export const compareAccurateLevels: Experiment = async (options) => {
  const rows = await each(CLASSIFIED, async (set) => {
    const results = await measure(options, set, {
      preset: 'accurate',
      words: [256, 64],
      colour: [64, 32],
    });
    const missRates = [0, 1].map((depth) =>
      results.of(({ byLevels }) => byLevels[depth].meanMissRate, 3),
    );
    return [set, ...missRates, results.accuracy];
  });
  return table(['set', 'miss rate, level 0 alone', 'both levels', 'accuracy'], rows);
};

/** The peak memory of a process that trains online on a list so many times over. */
async function onlinePeak(list: string, times: number): Promise<string> {
  const script = `
    import { listImages, train } from '${new URL('../../dist/index.js', import.meta.url)}';
    async function* images() {
      for (let turn = 0; turn < ${times}; turn++) yield* listImages(process.argv[1]);
    }
    await train(images(), { online: true });`;
  const words = ['--input-type=module', '--eval', script, list];
  const { peak } = await inScratch((scratch) => startNode({ scratch }, words).succeeded());
  return megabytes(peak);
}

export const compareOnline: Experiment = async (options) => {
  const [batch, online] = await each([{}, { online: true }], (given) =>
    measure(options, 'voc', given),
  );
  const peaks = await each([1, 10], (times) =>
    onlinePeak(listOf(options.data, 'voc', 'train'), times),
  );
  return table(
    ['miss rate, batch', 'one online pass', 'peak, 684 images', 'peak, 6,840 images'],
    [[batch.miss, online.miss, ...peaks]],
  );
};

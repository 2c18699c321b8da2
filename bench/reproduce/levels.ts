import { listImages, type TrainOptions } from 'hyperfeatures';
import { mean, range, sum } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { defaultsOf } from '../../dist/base/settings.js';
import { LEVELS } from '../../dist/features/settings.js';
import { rank, rankingFigures } from '../../dist/scoring/metrics.js';
import { inScratch, megabytes, startNode } from '../scale/trial.ts';
import {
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

/** The best of the temperatures, cell sizes, PCA widths and variance floors that were tried on VOC's training images. */
const TUNED: TrainOptions = { colour, cellSize: 5, pca: 96, varianceFloor: 0.4, temperature: 1.5 };

const BASELINES: Record<string, TrainOptions> = {
  'level 0 alone': { ...TUNED, words: words[0] },
  'one level of as many words': { ...TUNED, words: sum(words) },
};

/** The mean miss rate over the seeds, as a function of a weight for each test image. */
async function missRateOf({ data, seeds }: ReproduceOptions, set: SetName, options: TrainOptions) {
  const examples = await Array.fromAsync(listImages(listOf(data, set, 'test')));
  const rankings = await each(seeds, async (seed) => {
    console.error(`${set}, seed ${seed}: ${JSON.stringify(options)}`);
    const model = await trainOn(data, set, { ...options, seed });
    const scores: Record<string, number>[] = [];
    for await (const { prediction } of model.predictAll(examples))
      scores.push(prediction?.scores ?? {});
    await model.close();
    return model.classes.map((label) =>
      rank(
        Float32Array.from(scores, (ofImage) => ofImage[label]),
        (row) => examples[row].label === label,
      ),
    );
  });
  const at = (weights: Float32Array) =>
    mean(rankings.flat().map((one) => rankingFigures(one, weights)?.missRate ?? 0));
  return { at, images: examples.length };
}

const RESAMPLES = 1000;

export const compareLevels: Experiment = async (options) => {
  const rows = await each(['voc', 'kth', 'scenes'] as const, async (set) => {
    const ours = await missRateOf(options, set, {});
    const even = new Float32Array(ours.images).fill(1);
    const baselines = Object.entries(BASELINES).slice(0, set === 'voc' ? 2 : 1);
    return each(baselines, async ([name, given]) => {
      const theirs = await missRateOf(options, set, given);
      const random = new Random(0);
      const gaps = Float64Array.from(range(RESAMPLES), () => {
        const weights = new Float32Array(ours.images);
        for (const _ of weights) weights[random.below(ours.images)]++;
        return ours.at(weights) - theirs.at(weights);
      }).sort();
      const interval = [0.025, 0.975]
        .map((share) => percent(gaps[share * RESAMPLES], 3))
        .join(' to ');
      return [set, name, percent(theirs.at(even), 3), percent(ours.at(even), 3), interval];
    });
  });
  return table(
    ['data', 'baseline', 'its miss rate', 'default', '95% interval of the difference'],
    rows.flat(),
  );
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

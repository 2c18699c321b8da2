// What rotation invariance gives on each set, what training chooses, and what both cost in time.

import { type Preset, type TrainOptions, train } from 'hyperfeatures';
import { quantile, range } from '../../dist/base/matrix.js';
import {
  CLASSIFIED,
  type Experiment,
  each,
  listOf,
  measure,
  type Results,
  table,
  trainOn,
} from './shared.ts';

/** Such as "rotation, 0, 0.8", once for each different choice among the seeds. */
const choicesOf = ({ settings }: Results) =>
  [
    ...new Set(
      settings.map((one) => [one.invariance, one.coordinates, one.colourWeight].join(', ')),
    ),
  ].join('; ');

const withOptions =
  (options: TrainOptions): Experiment =>
  async (given) => {
    const rows = await each(CLASSIFIED, async (set) => {
      const results = await measure(given, set, options);
      return [set, results.accuracy, results.miss, choicesOf(results)];
    });
    return table(['set', 'accuracy', 'miss rate', 'invariance, coordinates, colourWeight'], rows);
  };

export const defaultByValidation = withOptions({});
export const defaultWithInvariance = withOptions({ invariance: 'rotation' });
export const accurateByValidation = withOptions({ preset: 'accurate' });

/** Of all the threads, in microseconds. */
export async function cpuTimeOf(work: () => Promise<unknown>): Promise<number> {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

const ROUNDS = 3;

/** The median, over some rounds, of one work's CPU time over another's. */
async function ratioOf(...works: [() => Promise<unknown>, () => Promise<unknown>]) {
  const ratios = await each(range(ROUNDS), async () => {
    const [one, other] = await each(works, cpuTimeOf);
    return one / other;
  });
  return quantile(ratios, 0.5).toFixed(2);
}

const PRESETS: Preset[] = ['fast', 'default', 'accurate', 'search', 'paper'];

export const timeInvariance: Experiment = async ({ data }) => {
  const list = listOf(data, 'voc', 'train');
  const encoding = await each(PRESETS, async (preset) => {
    const [invariant, upright] = await each(['rotation', 'none'] as const, async (invariance) => {
      const model = await train(list, { preset, invariance, sampleImages: 50 });
      return () => Array.fromAsync(model.encodeAll(list), () => {});
    });
    return [`encoding VOC 2005 with invariance, ${preset}`, await ratioOf(invariant, upright)];
  });
  const training = await each(['uiuc-5', 'eurosat', 'voc'] as const, async (set) => {
    const model = await trainOn(data, set, {});
    const { invariance, coordinates, colourWeight } = model.inspect().settings;
    return [
      `training on ${set}, over the same with its choices given`,
      await ratioOf(
        () => trainOn(data, set, {}),
        () => trainOn(data, set, { invariance, coordinates, colourWeight }),
      ),
    ];
  });
  return table(['work', 'ratio of CPU time'], [...encoding, ...training]);
};

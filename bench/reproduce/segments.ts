// The task segment with its defaults, without its context, and beside ilastik's method.

import path from 'node:path';
import { type TrainOptions, train } from 'hyperfeatures';
import { mean } from '../../dist/base/matrix.js';
import { type Labelled, paletteOf, readLabelMaps } from '../data/label-maps.ts';
import { strokesOver } from '../data/strokes.ts';
import { findPython, Python } from '../harness/python.ts';
import { inScratch } from '../scale/trial.ts';
import { type Experiment, each, table } from './shared.ts';

interface Trial {
  name: string;
  classes: string[];
  training(seed: number): Labelled[];
  test: Labelled[];
}

async function readTrial(data: string, name: string, classes = ['object'], palette?: string) {
  const at = (file: string) => path.join(data, name, file);
  const read = (list: string) => readLabelMaps(at(list), classes, palette && at(palette));
  const training = await read('train.csv');
  return { name, classes, training: (_seed: number) => training, test: await read('test.csv') };
}

const withStrokes = (trial: Trial, isCareful: boolean): Trial => ({
  ...trial,
  name: `${trial.name}, 2% in ${isCareful ? 'careful strokes' : 'random lines'}`,
  training: (seed) =>
    trial.training(seed).map(({ image, mask }, index) => {
      const options = { share: 0.02, isCareful, seed: 100 * seed + index };
      return { image, mask: { ...mask, data: strokesOver(mask.data, mask.width, options) } };
    }),
});

async function readTrials(data: string): Promise<Trial[]> {
  const membranes = await readTrial(data, 'membranes');
  return [
    membranes,
    {
      ...membranes,
      name: 'membranes, one image',
      training: (seed) => [membranes.training(seed)[seed % 10]],
    },
    withStrokes(membranes, true),
    withStrokes(membranes, false),
    await readTrial(data, 'msrc', ['bike', 'car', 'cow', 'face', 'plane'], 'palette.csv'),
    await readTrial(data, 'magnetic-tile'),
  ];
}

const withOptions =
  (options: TrainOptions): Experiment =>
  async ({ data, seeds }) => {
    const rows = await each(await readTrials(data), async ({ name, classes, training, test }) => {
      const ious = await each(seeds, async (seed) => {
        console.error(`${name}, seed ${seed}`);
        const settings = { task: 'segment', palette: paletteOf(classes), seed } as const;
        const model = await train(training(seed), { ...settings, ...options });
        const { meanIou } = await model.evaluate(test).finally(() => model.close());
        return meanIou ?? Number.NaN;
      });
      return [name, mean(ious).toFixed(3), ious.map((iou) => iou.toFixed(3)).join(', ')];
    });
    return table(['set', 'mean IoU', 'by seed'], rows);
  };

export const segmentImages = withOptions({});
export const segmentWithoutContext = withOptions({ context: false });

/** The peer has one seed, since a forest of 50 trees hardly varies. */
export const segmentByPeer: Experiment = ({ data }) =>
  inScratch(async (scratch) => {
    const executable = findPython();
    if (!executable) return 'The peer needs Python: run `npm run peers`.';
    const python = new Python(executable, path.join(scratch, 'arrays'));
    const rows = await each(await readTrials(data), async ({ name, training, test }) => {
      console.error(name);
      const entered = await python.enter('segment.accuracy', { training: training(0), test });
      const [peer] = entered.contenders;
      if (!peer) throw new Error(entered.problems.join());
      await peer.time(1);
      return [name, ...Array.from((await peer.answer?.()) ?? [], (iou) => iou.toFixed(3))];
    }).finally(() => python.close());
    return table(['set', 'mean IoU', 'at its best threshold'], rows);
  });

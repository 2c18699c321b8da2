// The tasks that locate things, with and without invariance, on test images that are then turned.

import path from 'node:path';
import { type Evaluation, type Example, listImages, type TrainOptions, train } from 'hyperfeatures';
import sharp from 'sharp';
import { type Labelled, paletteOf, readLabelMaps } from '../data/label-maps.ts';
import { cpuTimeOf } from './rotation.ts';
import { type Experiment, each, percent, table } from './shared.ts';

const CLASSES = ['car', 'cow'];

interface Trial {
  options: TrainOptions;
  training: Example[];
  test: Example[];
  figure: keyof Evaluation;
}

/** A quarter turn, without loss. */
async function turned(example: Example): Promise<Example> {
  const { image, mask } = example as Labelled;
  const own = { ...example, image: await sharp(image).rotate(90).png().toBuffer() };
  if (!mask) return own;
  const { data, width, height } = mask;
  const values = data.map(
    (_, at) => data[(height - 1 - (at % height)) * width + Math.floor(at / height)],
  );
  return { ...own, mask: { ...mask, data: values, width: height, height: width } };
}

async function readTrials(data: string): Promise<Record<string, Trial>> {
  const at = (file: string) => path.join(data, file);
  const [training, test] = await each(['train', 'test'], (part) =>
    readLabelMaps(at(`msrc/${part}.csv`), CLASSES, at('msrc/palette.csv')),
  );
  const onMsrc = (task: TrainOptions['task'], figure: Trial['figure']) => ({
    options: { task, palette: paletteOf(CLASSES) },
    training,
    test,
    figure,
  });
  const onParts = async (name: string): Promise<Trial> => ({
    options: { task: 'anomaly' },
    training: await Array.fromAsync(listImages(at(`anomaly/${name}/train`))),
    test: await Array.fromAsync(listImages(at(`anomaly/${name}/test`))),
    figure: 'imageAuroc',
  });
  return {
    'regions, MSRC': onMsrc('regions', 'meanAveragePrecision'),
    'cloud, MSRC': onMsrc('cloud', 'meanAveragePrecision'),
    'segment, MSRC': onMsrc('segment', 'meanIou'),
    'anomaly, paper': await onParts('paper'),
    'anomaly, bottle': await onParts('bottle'),
    'anomaly, screw': await onParts('screw'),
  };
}

export const turnTasks: Experiment = async ({ data, seeds: [seed] }) => {
  const rows = await each(Object.entries(await readTrials(data)), async ([name, trial]) => {
    const { options, training, test, figure } = trial;
    const tests = [test, await each(test, turned)];
    const [upright, invariant] = await each(['none', 'rotation'] as const, async (invariance) => {
      console.error(`${name}, ${invariance}`);
      const model = await train(training, { ...options, invariance, seed });
      const figures = await each(tests, async (some) =>
        percent((await model.evaluate(some))[figure] as number, 1),
      );
      const time = await cpuTimeOf(() => Array.fromAsync(model.predictAll(test), () => {}));
      await model.close();
      return { figures, time };
    });
    return [
      name,
      figure,
      ...upright.figures,
      ...invariant.figures,
      (invariant.time / upright.time).toFixed(2),
    ];
  });
  return table(
    ['task', 'figure', 'none', 'none, turned', 'rotation', 'rotation, turned', 'ratio of CPU time'],
    rows,
  );
};

// The task segment, on ten 512x512 images: training, and from a PNG file to its label map.

import path from 'node:path';
import { type Model, train } from 'hyperfeatures';
import { overlapOf, pixelFigures } from '../../dist/scoring/pixels.js';
import { CELL_LABELS, writeCells } from '../../examples/cells.ts';
import { type Labelled, paletteOf, readLabelMaps } from '../data/label-maps.ts';
import { trainModel } from '../data/models.ts';
import type { Workload } from '../data/workload.ts';
import { defineCase } from '../harness/case.ts';
import { joined } from '../harness/quality.ts';

/** The real membranes if the data sets are at hand, or else generated cells. */
async function readSet({ scratch }: Workload) {
  const data = process.env.HYPERFEATURES_DATA;
  const folder = data ? path.join(data, 'membranes') : path.join(scratch, 'cells');
  if (!data) await writeCells(folder, { train: 10, test: 10 });
  const classes = data ? ['object'] : CELL_LABELS.slice(1);
  const palette = data ? undefined : path.join(folder, 'palette.csv');
  const read = (part: string) => readLabelMaps(path.join(folder, `${part}.csv`), classes, palette);
  return {
    name: path.basename(folder),
    classes,
    training: await read('train'),
    test: await read('test'),
  };
}

const optionsFor = (classes: string[]) =>
  ({ task: 'segment', palette: paletteOf(classes) }) as const;

async function labelMapsOf(model: Model, images: Labelled[]): Promise<Uint8Array[]> {
  return Array.fromAsync(model.predictAll(images.map(({ image }) => image)), (result) => {
    if (result.error) throw result.error;
    return result.prediction.labelMap as Uint8Array;
  });
}

export const segmentCases = [
  defineCase({
    name: 'segment',
    tier: 'headline',
    async prepare(workload) {
      const set = await readSet(workload);
      const file = path.join(workload.scratch, 'segment.safetensors');
      return { ...set, model: await trainModel(set.training, optionsFor(set.classes), file) };
    },
    size: ({ name }) => `512x512 PNG, ${name}`,
    images: ({ test }) => test.length,
    reduce: (input) => ({
      input: { ...input, test: input.test.slice(0, 1) },
      share: 1 / input.test.length,
    }),
    run: ({ model, test }, { backend }) => labelMapsOf(model[backend], test),
    peers: 'segment.files',
    quality: {
      name: 'mean IoU',
      flatten: (maps: Uint8Array[]) => joined(maps.map((map) => Float32Array.from(map))),
      score(answer, _, { test, classes }) {
        const truth = Buffer.concat(test.map(({ mask }) => mask.data));
        const overlap = overlapOf(truth, Uint8Array.from(answer), classes);
        return pixelFigures([overlap], classes).meanIou ?? Number.NaN;
      },
    },
  }),
  defineCase({
    name: 'train segment',
    tier: 'headline',
    prepare: readSet,
    size: ({ name, training }) => `${training.length} PNGs of 512x512, ${name}`,
    fallback: false,
    async run({ training, classes }, engine) {
      await (await train(training, { ...optionsFor(classes), ...engine })).close();
    },
    peers: 'segment.train',
  }),
];

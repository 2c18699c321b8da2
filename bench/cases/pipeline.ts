// The whole path from an image to its features, as a stream through `encodeAll`.

import type { ImageInput, Model, Preset } from 'hyperfeatures';
import { PRESETS } from '../../dist/settings.js';
import {
  nameOfSize,
  PHOTO,
  SCREEN,
  type Size,
  THUMBNAIL,
  WORKING_SIZE,
  workingArea,
} from '../data/images.js';
import { PAPER_WORDS, PLAIN_SETTINGS, type Trained } from '../data/models.js';
import type { Workload } from '../data/workload.js';
import { atSizes, defineCase, type Engine } from '../harness/case.js';
import { cosineOfRows, joined } from '../harness/quality.js';
import { countImages, fewerImages, WORD_SWEEP } from './shared.js';

export async function encodeAll(model: Model, images: ImageInput[]): Promise<Float32Array[]> {
  const vectors: Float32Array[] = [];
  for await (const { vector, error } of model.encodeAll(images)) {
    if (error) throw error;
    vectors.push(vector);
  }
  return vectors;
}

interface Input {
  model: Trained;
  images: ImageInput[];
  areas?: number[];
}

/** The files as they are, so that a case meets a collection's mixture of sizes. */
async function asFound({ files }: Workload) {
  return { images: files, areas: await Promise.all(files.map(workingArea)) };
}

const encoding = {
  images: countImages,
  run: ({ model, images }: Input, { backend }: Engine) => encodeAll(model[backend], images),
  reduce: fewerImages<Input>,
  quality: cosineOfRows(joined, ({ model }: Input) => model.native.dimensions),
};

const CODERS = ['vq', 'gmm'] as const;
const OTHER_SIZES = [THUMBNAIL, SCREEN, PHOTO];
const [, ...UPPER_WORDS] = PAPER_WORDS;

const pixelSizes = {
  headline: [{ size: WORKING_SIZE, words: PAPER_WORDS }],
  sweep: [
    ...OTHER_SIZES.map((size) => ({ size, words: PAPER_WORDS })),
    ...WORD_SWEEP.map((k) => ({ size: WORKING_SIZE, words: [k, ...UPPER_WORDS] })),
  ],
};

const fromPixels = CODERS.flatMap((coder) =>
  atSizes(pixelSizes, ({ size, words }, tier) =>
    defineCase({
      name: `pixels ${coder}`,
      tier,
      prepare: async (workload): Promise<Input> => ({
        model: await workload.model({ ...PLAIN_SETTINGS, coder, words }),
        // Large codebooks take long over each image.
        images: (await workload.pictures(size, 'rgb')).slice(0, Math.ceil(6400 / words[0])),
      }),
      size: () => `${nameOfSize(size)} RGB, ${words.join('-')}`,
      ...encoding,
      peers: 'pipeline.pixels',
    }),
  ),
);

const fromFiles = CODERS.flatMap((coder) =>
  atSizes<Size | undefined>({ headline: [undefined], sweep: OTHER_SIZES }, (size, tier) =>
    defineCase({
      name: `files ${coder}`,
      tier,
      prepare: async (workload): Promise<Input> => ({
        model: await workload.model({ ...PLAIN_SETTINGS, coder }),
        ...(size ? { images: await workload.jpegs(size) } : await asFound(workload)),
      }),
      size: () => `${size ? `${nameOfSize(size)} JPEG` : 'as found'}, ${PAPER_WORDS.join('-')}`,
      ...encoding,
      peers: 'pipeline.files',
    }),
  ),
);

const presets = (Object.keys(PRESETS) as Preset[]).map((preset) =>
  defineCase({
    name: `preset ${preset}`,
    tier: 'headline',
    prepare: async (workload): Promise<Input> => ({
      model: await workload.model({ preset }),
      ...(await asFound(workload)),
    }),
    size: ({ model }) => `files to ${model.native.dimensions} numbers`,
    ...encoding,
  }),
);

export const pipelineCases = [...fromPixels, ...fromFiles, ...presets];

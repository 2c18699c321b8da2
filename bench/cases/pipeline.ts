// The whole path from an image to its features, as a stream through `encodeAll`.

import type { ImageInput, Model, Preset } from 'hyperfeatures';
import { PRESETS } from '../../dist/model/presets.js';
import {
  nameOfSize,
  PHOTO,
  SCREEN,
  type Size,
  THUMBNAIL,
  WORKING_SIZE,
  workingArea,
} from '../data/images.ts';
import { PAPER_WORDS, PLAIN_SETTINGS, type Trained } from '../data/models.ts';
import type { Workload } from '../data/workload.ts';
import { atSizes, defineCase, type Engine } from '../harness/case.ts';
import { cosineOfRows, joined } from '../harness/quality.ts';
import { countImages, fewerImages, WORD_SWEEP } from './shared.ts';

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

/** The classical rival of the accurate preset: root SIFT, PCA to 80, and 256 Gaussians. */
const RIVAL = {
  ...PLAIN_SETTINGS,
  words: 256,
  rootSift: true,
  pca: 80,
  temperature: 1,
  varianceFloor: 0.02,
};

const presets = (Object.keys(PRESETS) as Preset[]).map((preset) =>
  defineCase({
    name: `preset ${preset}`,
    tier: 'headline',
    prepare: async (workload): Promise<Input & { rival?: Trained }> => ({
      model: await workload.model({ preset }),
      rival: preset === 'accurate' ? await workload.model(RIVAL) : undefined,
      ...(await asFound(workload)),
    }),
    size: ({ model }) => `files to ${model.native.dimensions} numbers`,
    ...encoding,
    ...(preset === 'accurate' && { peers: 'fisher.files', quality: undefined }),
  }),
);

/** Any boxes will do: they only give the classifier something to learn. */
const BOXES = [{ label: 'object', xmin: 0, ymin: 0, xmax: 100, ymax: 100 }];

const regionSizes = {
  headline: [{ size: WORKING_SIZE, region: 96 }],
  // The same sites, each of which overlaps a quarter and four times as many others.
  sweep: [
    ...[48, 192].map((region) => ({ size: WORKING_SIZE, region })),
    { size: PHOTO, region: 96 },
  ],
};

const regions = atSizes(regionSizes, ({ size, region }, tier) =>
  defineCase({
    name: 'regions',
    tier,
    prepare: async (workload): Promise<Input> => ({
      model: await workload.model(
        { task: 'regions', size: 'native', region, regionStride: 24, labelBy: 'centre' },
        BOXES,
      ),
      images: await workload.pictures(size, 'rgb'),
    }),
    size: () => `${nameOfSize(size)} RGB, ${region} every 24`,
    images: countImages,
    reduce: fewerImages<Input>,
    ...(size === PHOTO && { fallback: false }),
    async run({ model, images }, { backend }) {
      for await (const { error } of model[backend].predictAll(images)) if (error) throw error;
    },
  }),
);

export const pipelineCases = [...fromPixels, ...fromFiles, ...presets, ...regions];

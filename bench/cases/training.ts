// From files to a four-level model.

import { train } from 'hyperfeatures';
import { PLAIN_SETTINGS } from '../data/models.ts';
import { defineCase } from '../harness/case.ts';
import { fewerImages } from './shared.ts';

// With every round run, and so many rows from each image, the work is proportional to the images.
const ROUNDS = { iterations: 20, tolerance: 0 };
const ROWS_FROM_AN_IMAGE = 400;

export const trainingCases = (['vq', 'gmm'] as const).map((coder) =>
  defineCase({
    name: `train ${coder}`,
    tier: 'headline',
    prepare: ({ files }) => ({ images: files }),
    size: ({ images }) => `${images.length} files, ${images.length * ROWS_FROM_AN_IMAGE} rows`,
    async run({ images }, engine) {
      const sampleRows = images.length * ROWS_FROM_AN_IMAGE;
      const model = await train(images, {
        ...PLAIN_SETTINGS,
        coder,
        sampleRows,
        ...ROUNDS,
        ...engine,
      });
      await model.close();
    },
    reduce: (input) => fewerImages(input, 2),
  }),
);

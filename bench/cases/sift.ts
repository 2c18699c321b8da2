import { type Descriptors, denseSift } from 'hyperfeatures/kernels';
import { nameOfSize, PHOTO, SCREEN, THUMBNAIL, WORKING_SIZE } from '../data/images.js';
import { PLAIN_SETTINGS } from '../data/models.js';
import { atSizes, defineCase } from '../harness/case.js';
import { cosineOfRows } from '../harness/quality.js';
import { countImages } from './shared.js';

const { layers, layersPerOctave, stride, cellSize } = PLAIN_SETTINGS;
const geometry = { layers, layersPerOctave, stride, cellSize };
const DESCRIPTOR_LENGTH = 128;

export const siftCases = atSizes(
  { headline: [WORKING_SIZE], sweep: [THUMBNAIL, SCREEN, PHOTO] },
  (size, tier) =>
    defineCase({
      name: 'sift',
      tier,
      prepare: async (workload) => {
        return { images: (await workload.pictures(size, 'grey')).slice(0, 8), geometry };
      },
      size: () => `${nameOfSize(size)} pyramid`,
      images: countImages,
      async run({ images }, engine) {
        let last: Descriptors | undefined;
        for (const image of images) last = await denseSift(image, { ...geometry, ...engine });
        return last as Descriptors;
      },
      peers: 'sift.describe',
      quality: cosineOfRows(
        ({ descriptors }: Descriptors) => descriptors.data,
        () => DESCRIPTOR_LENGTH,
      ),
    }),
);

import { type Descriptors, denseSift, type Pixels, type SiftOptions } from 'hyperfeatures/kernels';
import { nameOfSize, PHOTO, SCREEN, THUMBNAIL, WORKING_SIZE } from '../data/images.ts';
import { PLAIN_SETTINGS } from '../data/models.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { cosineOfRows } from '../harness/quality.ts';
import { countImages, NEW_MEMORY, reusable } from './shared.ts';

const { layers, layersPerOctave, stride, cellSize } = PLAIN_SETTINGS;
const geometry = { layers, layersPerOctave, stride, cellSize };
const DESCRIPTOR_LENGTH = 128;

async function describeAll(images: Pixels[], options: SiftOptions): Promise<Descriptors> {
  let last: Descriptors | undefined;
  for (const image of images) last = await denseSift(image, { ...geometry, ...options });
  return last as Descriptors;
}

export const siftCases = atSizes(
  { headline: [WORKING_SIZE], sweep: [THUMBNAIL, SCREEN, PHOTO] },
  (size, tier) =>
    defineCase({
      name: 'sift',
      tier,
      async prepare(workload) {
        const images = (await workload.pictures(size, 'grey')).slice(0, 8);
        const { descriptors } = await denseSift(images[0], geometry);
        return { images, geometry, ...reusable(descriptors.data.length) };
      },
      size: () => `${nameOfSize(size)} pyramid`,
      images: countImages,
      run: ({ images, into }, engine) =>
        describeAll(images, { ...engine, into: into(engine.backend) }),
      extras: [{ name: NEW_MEMORY, run: ({ images }) => describeAll(images, { threads: 1 }) }],
      peers: 'sift.describe',
      quality: cosineOfRows(
        ({ descriptors }: Descriptors) => descriptors.data,
        () => DESCRIPTOR_LENGTH,
      ),
    }),
);

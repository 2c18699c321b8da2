// The base features: a descriptor for each patch of the pyramid.

import {
  PHOG_LENGTH,
  type PhogOptions,
  SIFT_CELLS,
  SIFT_LENGTH,
  type SiftOptions,
} from '../backend/backend.js';
import type { WorkingImage } from '../images/working.js';
import type { Matrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Nodes } from './nodes.js';
import {
  type Allocate,
  describePyramid,
  type PatchKernel,
  type PyramidSettings,
} from './pyramid.js';

export type Descriptor = PyramidSettings &
  (({ kind: 'sift' } & SiftOptions) | ({ kind: 'phog' } & PhogOptions));

/** The side of a patch, in a layer's pixels. */
export const patchOf = (descriptor: Descriptor) =>
  descriptor.kind === 'phog' ? descriptor.patchSize : SIFT_CELLS * descriptor.cellSize;

export const lengthOf = ({ kind }: Descriptor) => (kind === 'phog' ? PHOG_LENGTH : SIFT_LENGTH);

/** The result is scratch memory, unless `allocate` gives other. */
export function describe(
  context: Context,
  descriptor: Descriptor,
  image: WorkingImage,
  allocate: Allocate = (rows, cols) => context.matrix('descriptors', rows, cols),
): Nodes<Matrix> {
  const { backend } = context;
  const kernel: PatchKernel = {
    patch: patchOf(descriptor),
    length: lengthOf(descriptor),
    describe: (layer, patches, out) =>
      descriptor.kind === 'phog'
        ? backend.phog(layer, patches, descriptor, out)
        : backend.sift(layer, patches, descriptor, out),
  };
  return describePyramid(context, image.grey, descriptor, kernel, allocate);
}

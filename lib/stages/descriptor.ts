// The base features: a descriptor for each patch of the pyramid.

import { SIFT_CELLS, SIFT_LENGTH, type SiftOptions } from '../backend/backend.js';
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

export interface Descriptor extends PyramidSettings, SiftOptions {
  kind: 'sift';
}

/** The side of a patch, in a layer's pixels. */
export const patchOf = ({ cellSize }: Descriptor) => SIFT_CELLS * cellSize;

export const lengthOf = (_: Descriptor) => SIFT_LENGTH;

/** The result is scratch memory, unless `allocate` gives other. */
export function describe(
  context: Context,
  descriptor: Descriptor,
  image: WorkingImage,
  allocate: Allocate = (rows, cols) => context.matrix('descriptors', rows, cols),
): Nodes<Matrix> {
  const kernel: PatchKernel = {
    patch: patchOf(descriptor),
    length: lengthOf(descriptor),
    describe: (layer, patches, out) => context.backend.sift(layer, patches, descriptor, out),
  };
  return describePyramid(context, image.grey, descriptor, kernel, allocate);
}

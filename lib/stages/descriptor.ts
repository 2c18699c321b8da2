// The base features: a descriptor for each patch of the pyramid.

import {
  PHOG_LENGTH,
  type PhogOptions,
  SIFT_CELLS,
  SIFT_LENGTH,
  type SiftOptions,
} from '../backend/backend.js';
import { HyperfeaturesError } from '../errors.js';
import { channelsOf } from '../images/feature-maps.js';
import type { WorkingImage } from '../images/working.js';
import type { Matrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { COLOUR_CELLS, COLOUR_LENGTH, colourStrengths, describeColours } from './colour.js';
import { countNodes, evenAxis, type Nodes, numberNodes } from './nodes.js';
import {
  type Allocate,
  describePyramid,
  type PatchKernel,
  type PyramidSettings,
} from './pyramid.js';

export type Descriptor = PyramidSettings &
  (
    | ({ kind: 'sift' } & SiftOptions)
    | ({ kind: 'phog' } & PhogOptions)
    | { kind: 'colour'; reduction: number; epsilon: number }
    | { kind: 'own'; length: number }
  );

/** The side of a patch, in a layer's pixels. */
export function patchOf(descriptor: Descriptor): number {
  if (descriptor.kind === 'sift') return SIFT_CELLS * descriptor.cellSize;
  if (descriptor.kind === 'phog') return descriptor.patchSize;
  return descriptor.kind === 'colour' ? COLOUR_CELLS : 1;
}

/** The side of the smallest patch, in the working image's pixels. */
export const footprintOf = (descriptor: Descriptor) =>
  patchOf(descriptor) * (descriptor.reduction ?? 1);

const LENGTHS = { sift: SIFT_LENGTH, phog: PHOG_LENGTH, colour: COLOUR_LENGTH };

export const lengthOf = (descriptor: Descriptor) =>
  descriptor.kind === 'own' ? descriptor.length : LENGTHS[descriptor.kind];

function nodesOfMaps({ size, maps = [] }: WorkingImage, length: number, allocate: Allocate) {
  const axis = (count: number, side: number) =>
    evenAxis(count, side / count / 2, side / count, side / count, side);
  const grids = numberNodes(
    maps.map(({ width, height }, layer) => ({
      layer,
      x: axis(width, size.width),
      y: axis(height, size.height),
    })),
  );
  const values = allocate(countNodes(grids), length);
  for (const [layer, map] of maps.entries()) {
    if (channelsOf(map) !== length) {
      const message = `Map ${layer} has ${channelsOf(map)} channels, and the model takes ${length}`;
      throw new HyperfeaturesError('INVALID_DATA', message);
    }
    values.data.set(map.data, grids[layer].first * length);
  }
  return { grids, values };
}

/** The result is scratch memory, unless `allocate` gives other. */
export function describe(
  context: Context,
  descriptor: Descriptor,
  image: WorkingImage,
  allocate: Allocate = (rows, cols) => context.matrix('descriptors', rows, cols),
): Nodes<Matrix> {
  if (descriptor.kind === 'own') return nodesOfMaps(image, descriptor.length, allocate);
  const { backend } = context;
  const kernel: PatchKernel = {
    patch: patchOf(descriptor),
    length: lengthOf(descriptor),
    planes: descriptor.kind === 'colour' ? 3 : 1,
    describe(planes, patches, out) {
      if (descriptor.kind === 'sift') backend.sift(planes[0], patches, descriptor, out);
      else if (descriptor.kind === 'phog') backend.phog(planes[0], patches, descriptor, out);
      else describeColours(planes, patches, out);
    },
  };
  const nodes = describePyramid(context, image, descriptor, kernel, allocate);
  if (descriptor.kind !== 'colour') return nodes;
  const strengths = context.floats('strengths', nodes.values.rows);
  return { ...nodes, strengths: colourStrengths(nodes.values, descriptor.epsilon, strengths) };
}

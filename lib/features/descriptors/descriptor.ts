// The base features: a descriptor for each patch of the pyramid.

import {
  type PatchGrid,
  PHOG_LENGTH,
  type PhogOptions,
  SIFT_CELLS,
  SIFT_LENGTH,
  type SiftOptions,
} from '../../backend/backend.js';
import { HyperfeaturesError } from '../../base/errors.js';
import { type Matrix, rowOf } from '../../base/matrix.js';
import { channelsOf } from '../../images/feature-maps.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import { countNodes, evenAxis, type Nodes, numberNodes } from '../nodes.js';
import { COLOUR_CELLS, colourStrengths, describeColours, describeMeans } from './colour.js';
import {
  type Allocate,
  describePyramid,
  type PatchKernel,
  type PyramidSettings,
} from './pyramid.js';

export type Descriptor = PyramidSettings & {
  /** In a multichannel model: the channels that it describes, side by side. They count from 0. */
  channels?: number[];
} & (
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

/** For each plane that a descriptor reads. */
const LENGTHS = { sift: SIFT_LENGTH, phog: PHOG_LENGTH, colour: COLOUR_CELLS ** 2 };

const planesOf = ({ kind, channels }: Descriptor) =>
  channels ?? (kind === 'colour' ? [0, 1, 2] : [0]);

export const lengthOf = (descriptor: Descriptor) =>
  descriptor.kind === 'own'
    ? descriptor.length
    : LENGTHS[descriptor.kind] * planesOf(descriptor).length;

/** In a multichannel model: what a descriptor reads, as people count channels. */
export const channelOf = ({ channels }: Descriptor): { channel?: number | 'all' } =>
  channels ? { channel: channels.length > 1 ? 'all' : channels[0] + 1 } : {};

/** Such as 'sift', or 'sift (channel 2)'. */
export function nameOfDescriptor(descriptor: Descriptor): string {
  const { channel } = channelOf(descriptor);
  if (channel === undefined) return descriptor.kind;
  return `${descriptor.kind} (${channel === 'all' ? 'all channels' : `channel ${channel}`})`;
}

type PlaneKernel = (plane: Matrix, patches: PatchGrid, out: Float32Array) => void;

/** Describes each plane by itself, and puts the results side by side. */
function sideBySide(
  context: Context,
  kernel: PlaneKernel,
  length: number,
): PatchKernel['describe'] {
  return (planes, patches, out) => {
    if (planes.length === 1) return kernel(planes[0], patches, out);
    const own = context.matrix('one channel', patches.rows * patches.columns, length);
    for (const [index, plane] of planes.entries()) {
      kernel(plane, patches, own.data);
      for (let row = 0; row < own.rows; row++) {
        out.set(rowOf(own, row), (row * planes.length + index) * length);
      }
    }
  };
}

function kernelOf(
  context: Context,
  descriptor: Exclude<Descriptor, { kind: 'own' }>,
): PatchKernel['describe'] {
  if (descriptor.kind === 'colour') return descriptor.channels ? describeMeans : describeColours;
  const { backend } = context;
  const kernel: PlaneKernel = (plane, patches, out) =>
    descriptor.kind === 'sift'
      ? backend.sift(plane, patches, descriptor, out)
      : backend.phog(plane, patches, descriptor, out);
  return sideBySide(context, kernel, LENGTHS[descriptor.kind]);
}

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
  const kernel: PatchKernel = {
    patch: patchOf(descriptor),
    length: lengthOf(descriptor),
    planes: planesOf(descriptor),
    describe: kernelOf(context, descriptor),
  };
  const nodes = describePyramid(context, image, descriptor, kernel, allocate);
  if (descriptor.kind !== 'colour') return nodes;
  const strengths = context.floats('strengths', nodes.values.rows);
  return { ...nodes, strengths: colourStrengths(nodes.values, descriptor.epsilon, strengths) };
}

// The base features: a descriptor for each patch of the pyramid. Everything here follows from the
// table of their kinds.

import { invalid } from '../../base/errors.js';
import type { Matrix } from '../../base/matrix.js';
import type { Intersection, SettingGroup } from '../../base/settings.js';
import type { Size } from '../../images/pixels.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import type { Nodes } from '../nodes.js';
import type { DescriptorKind, Sampling } from './kind.js';
import { type Allocate, pyramidOf } from './pyramid.js';
import * as table from './table.js';

const KINDS = { ...table };

type Kinds = typeof KINDS;
type DescriptorName = keyof Kinds;

export type Descriptor = {
  [Name in DescriptorName]: { kind: Name } & Sampling & Parameters<Kinds[Name]['patch']>[0];
}[DescriptorName];

export const kindOf = ({ kind }: Pick<Descriptor, 'kind'>) =>
  KINDS[kind] as unknown as DescriptorKind<object, SettingGroup['settings']>;

export const DESCRIPTOR_NAMES = Object.keys(KINDS) as DescriptorName[];

/** Those that the setting `descriptor` may name. */
export const BASE_DESCRIPTORS = DESCRIPTOR_NAMES.filter((kind) => kindOf({ kind }).plan);

export const descriptorSettings: Intersection<Kinds[DescriptorName]['settings']> = Object.assign(
  {},
  ...Object.values(KINDS).map(({ settings }) => settings),
);

/** Refuses a descriptor that does not read pictures. `reason` completes the message. */
export function checkReadsPictures(kind: DescriptorName, reason: string): void {
  const others = BASE_DESCRIPTORS.filter((one) => kindOf({ kind: one }).needs !== 'maps');
  if (BASE_DESCRIPTORS.includes(kind) && !others.includes(kind)) {
    throw invalid('descriptor', `${others.join(' or ')}, ${reason}`, kind);
  }
}

/** The side of a patch, in a layer's pixels. */
export const patchOf = (descriptor: Descriptor) => kindOf(descriptor).patch(descriptor);

const downsamplingOf = (descriptor: Descriptor) =>
  kindOf(descriptor).downsampling?.(descriptor) ?? 1;

/** The side of the smallest patch, in the working image's pixels. */
export const footprintOf = (descriptor: Descriptor) =>
  patchOf(descriptor) * downsamplingOf(descriptor);

const planesRead = (descriptor: Descriptor) =>
  descriptor.channels ?? (kindOf(descriptor).needs === 'colour' ? [0, 1, 2] : [0]);

export const lengthOf = (descriptor: Descriptor) =>
  kindOf(descriptor).length(descriptor) * planesRead(descriptor).length;

const pyramidFor = (descriptor: Descriptor) => ({
  ...descriptor,
  downsampling: downsamplingOf(descriptor),
});

/** Where the patches of a working image of this size lie. */
export const gridsOf = (descriptor: Descriptor, size: Size) =>
  pyramidOf(size, patchOf(descriptor), pyramidFor(descriptor)).grids;

/** In a multichannel model: the channel that a descriptor reads, counted from 1. */
export const channelOf = ({ channels }: Descriptor): { channel?: number | 'all' } =>
  channels ? { channel: channels.length > 1 ? 'all' : channels[0] + 1 } : {};

/** Such as 'sift', or 'sift (channel 2)'. */
export function nameOfDescriptor(descriptor: Descriptor): string {
  const { channel } = channelOf(descriptor);
  if (channel === undefined) return descriptor.kind;
  return `${descriptor.kind} (${channel === 'all' ? 'all channels' : `channel ${channel}`})`;
}

/** The result is scratch memory, unless `allocate` is given. */
export const describe = (
  context: Context,
  descriptor: Descriptor,
  image: WorkingImage,
  allocate: Allocate = (rows, cols) => context.matrix('descriptors', rows, cols),
): Nodes<Matrix> =>
  kindOf(descriptor).describe(context, descriptor, {
    image,
    pyramid: pyramidFor(descriptor),
    patch: patchOf(descriptor),
    planes: planesRead(descriptor),
    length: lengthOf(descriptor),
    allocate,
  });

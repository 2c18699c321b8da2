// The interface of a kind of descriptor. table.ts lists the kinds.

import type { z } from 'zod';
import type { Backend, PatchGrid } from '../../backend/backend.js';
import { type Matrix, rowOf } from '../../base/matrix.js';
import { number } from '../../base/options.js';
import type { SettingGroup, ValuesOf } from '../../base/settings.js';
import type { Preparation } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import type { Nodes } from '../nodes.js';
import { describePyramid, type PatchSource, type PyramidSettings } from './pyramid.js';

/** What every descriptor has. */
export interface Sampling extends Omit<PyramidSettings, 'downsampling'> {
  /** In a multichannel model: the channels that it describes, side by side. They count from 0. */
  channels?: number[];
}

/** The settings that any kind may read. `epsilon` is already scaled to the images' contrast. */
interface SharedSettings {
  epsilon: number;
  rootSift: boolean;
  stride: number;
  isInvariant?: boolean;
  /** Whether the images are so small that the usual patches would miss their detail. */
  isSmall: boolean;
}

export interface DescriptorKind<Fields, Settings extends SettingGroup['settings']> {
  /** The settings that it alone reads. */
  settings: Settings;
  /** What a model file holds of it, beside its sampling. */
  fields: { [Name in keyof Fields]: z.ZodType<Fields[Name]> };
  /** Absent if it cannot be a model's base descriptor. It may change the stride. */
  plan?(
    settings: SharedSettings & ValuesOf<{ settings: Settings }>,
  ): NoInfer<Fields> & Partial<Sampling>;
  /** What it reads, if that is more than the grey plane. */
  needs?: Preparation['needs'];
  /** The side of a patch, in a layer's pixels. */
  patch(fields: Fields): number;
  /** How many of the image's pixels make one of the finest layer's. Default: 1. */
  downsampling?(fields: Fields): number;
  /** How many numbers it gives for each plane that it reads. */
  length(descriptor: Sampling & Fields): number;
  /**
   * Whether uniform noise maps to one word, which vector quantisation should delete as a stop word.
   */
  hasStopWord?: boolean;
  describe(context: Context, descriptor: Sampling & Fields, source: PatchSource): Nodes<Matrix>;
}

export const defineDescriptor = <Fields, Settings extends SettingGroup['settings']>(
  kind: DescriptorKind<Fields, Settings>,
) => kind;

/** A `describe` that runs a function on each plane of each layer, and puts the results side by side. */
export const planeByPlane =
  <Fields>(
    describePlane: (
      backend: Backend,
      plane: Matrix,
      patches: PatchGrid,
      fields: Fields,
      out: Float32Array,
    ) => void,
  ) =>
  (context: Context, fields: Fields, source: PatchSource) =>
    describePyramid(context, source, (planes, patches, out) => {
      if (planes.length === 1)
        return describePlane(context.backend, planes[0], patches, fields, out);
      const own = context.matrix(
        'one channel',
        patches.rows * patches.columns,
        source.length / planes.length,
      );
      for (const [index, plane] of planes.entries()) {
        describePlane(context.backend, plane, patches, fields, own.data);
        for (let row = 0; row < own.rows; row++) {
          out.set(rowOf(own, row), (row * planes.length + index) * own.cols);
        }
      }
    });

export const epsilonSchema = number(0, 10);

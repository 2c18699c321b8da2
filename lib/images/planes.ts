// From a raster's samples to planes of floats, in which white is 1.

import type { Samples } from '../backend/backend.js';
import type { Matrix } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import { coloursOf, dataChannelsOf, pickChannels } from './channels.js';
import { depthOf, type Intensity } from './intensity.js';
import type { Raster } from './pixels.js';
import { opaqueOf, whiteOf } from './white.js';

/** BT.601's Y, Cb and Cr. */
const MIXES = [
  { total: 1, green: 0.587, blue: 0.114 },
  { total: 0, green: -0.331264, blue: 0.5 },
  { total: 0, green: -0.418688, blue: -0.081312 },
];

/** What a model reads of an image. */
interface PlaneOptions {
  /** For a multichannel model: how many it has. */
  channels?: number;
  /** For a colour model: whether it wants chroma as well as grey. */
  wantsChroma?: boolean;
  camera?: Pick<Intensity, 'depth' | 'white'>;
}

export interface PlaneSource {
  samples: Samples;
  /** What the samples are divided by. */
  white: number;
  count: number;
  /** Fills a plane of the raster's size. */
  write(index: number, out: Matrix): void;
}

/** Planes are made one at a time, so that many channels need only one plane at full size. */
export function planesOf({ backend }: Context, raster: Raster, options: PlaneOptions): PlaneSource {
  const { channels, camera } = options;
  const samples = channels ? dataChannelsOf(raster, channels) : coloursOf(raster);
  const colours = samples.channels < 3 ? 1 : 3;
  const known = camera?.depth === depthOf(samples) ? camera.white : undefined;
  const white = whiteOf(samples, channels ?? colours, { known, ceiling: raster.ceiling });
  const opaque = channels || samples.channels === colours ? white : opaqueOf(samples, white);
  return {
    samples,
    white,
    count: channels ?? (options.wantsChroma ? colours : 1),
    write(index, out) {
      const source = channels ? pickChannels(samples, [index]) : samples;
      backend.mixChannels(source, { ...MIXES[channels ? 0 : index], white, opaque }, out);
    },
  };
}

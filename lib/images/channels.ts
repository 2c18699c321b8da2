// A colour model reads grey or RGB. A multichannel model reads as many channels as it was trained
// on, whatever they measure. This says what either takes from a raster.

import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';
import { HyperfeaturesError } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { fillTransparent } from './missing.js';
import type { Raster } from './pixels.js';

/** Of two or four channels that nobody has named, the last is alpha unless that many are `wanted`. */
const hasAlpha = ({ alpha, channels }: Raster, wanted?: number) =>
  alpha ?? ((channels === 2 || channels === 4) && channels !== wanted);

/** How many channels a model of this raster would have. Undefined for a colour model. */
export function channelsToLearn(raster: Raster): number | undefined {
  // Pixels from a canvas or a decoder have 8 bits, and a sensor's have more.
  const wanted = types.isUint8Array(raster.data) ? undefined : raster.channels;
  const count = raster.channels - Number(hasAlpha(raster, wanted));
  return count === 1 || (count === 3 && raster.isRgb !== false) ? undefined : count;
}

/** Some channels, interleaved as before. */
export function pickChannels(samples: Samples, picked: number[]): Samples {
  const { data, channels } = samples;
  if (picked.length === channels) return samples;
  const Type = types.isUint8Array(data) ? Uint8Array : (data.constructor as Uint16ArrayConstructor);
  const out = new Type((data.length / channels) * picked.length);
  for (const [place, channel] of picked.entries()) {
    for (
      let from = channel, to = place;
      from < data.length;
      from += channels, to += picked.length
    ) {
      out[to] = data[from];
    }
  }
  return { data: out, channels: picked.length };
}

function mismatch(count: number, { isRgb = true }: Raster, wanted: string): HyperfeaturesError {
  const has = count === 1 ? 'is grey' : count === 3 && isRgb ? 'is RGB' : `has ${count} channels`;
  const note = count === 3 && !isRgb ? ' that are not marked as RGB' : '';
  return new HyperfeaturesError('IMAGE_MISMATCH', `The image ${has}${note}, and ${wanted}`);
}

export const hasColours = (raster: Raster) =>
  raster.channels - Number(hasAlpha(raster)) === 1 ||
  (raster.channels >= 3 && raster.isRgb !== false);

/** Grey or RGB, and then any alpha. `reader` says, in a refusal, what wants them. */
export function coloursOf(raster: Raster, reader = 'the model reads'): Samples {
  const { channels } = raster;
  const alpha = hasAlpha(raster) ? [channels - 1] : [];
  const count = channels - alpha.length;
  if (!hasColours(raster)) throw mismatch(count, raster, `${reader} grey or RGB`);
  return pickChannels(raster, [...(count === 1 ? [0] : [0, 1, 2]), ...alpha]);
}

/** Exactly `wanted` channels. Such channels have no white, so transparent pixels are missing ones. */
export function dataChannelsOf(raster: Raster, wanted: number): Samples {
  const count = raster.channels - Number(hasAlpha(raster, wanted));
  if (count !== wanted) throw mismatch(count, raster, `the model reads ${wanted} channels`);
  if (count < raster.channels) fillTransparent(raster);
  return pickChannels(raster, range(count));
}

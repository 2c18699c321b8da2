// Selects the channels that a model reads from a raster. A colour model reads grey or RGB. A
// multichannel model reads as many channels as it was trained on, whatever they measure.

import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';
import { HyperfeaturesError } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { fillTransparent } from './missing.js';
import type { Raster } from './pixels.js';

/**
 * Unless the raster says, the last of two or four channels is alpha, except when all are `wanted`.
 */
const hasAlpha = ({ alpha, channels }: Raster, wanted?: number) =>
  alpha ?? ((channels === 2 || channels === 4) && channels !== wanted);

/** The channels of a model that is trained on this raster. Undefined for a colour model. */
export function channelsToLearn(raster: Raster): number | undefined {
  // 8-bit pixels are taken for a picture, which may have alpha, and deeper ones for sensor data.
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

/** Grey or RGB, followed by any alpha. `reader` is the subject of the error message. */
export function coloursOf(raster: Raster, reader = 'the model reads'): Samples {
  const { channels } = raster;
  const alpha = hasAlpha(raster) ? [channels - 1] : [];
  const count = channels - alpha.length;
  if (!hasColours(raster)) throw mismatch(count, raster, `${reader} grey or RGB`);
  return pickChannels(raster, [...(count === 1 ? [0] : [0, 1, 2]), ...alpha]);
}

/**
 * Exactly `wanted` channels. There is no white to composite over, so transparent pixels are
 * inpainted.
 */
export function dataChannelsOf(raster: Raster, wanted: number): Samples {
  const count = raster.channels - Number(hasAlpha(raster, wanted));
  if (count !== wanted) throw mismatch(count, raster, `the model reads ${wanted} channels`);
  if (count < raster.channels) fillTransparent(raster);
  return pickChannels(raster, range(count));
}

// What white is in a raster of more than 8 bits.
//
// 16-bit files often hold 12 or 14 bits, and floats may run to 1, to 255 or further. So white is the
// first usual value that holds the samples. The steps are coarse on purpose: stretching to the
// image's own range would turn a flat image's noise to texture.

import { types } from 'node:util';
import type { SampleRange } from '../backend/backend.js';
import { HyperfeaturesError } from '../errors.js';
import type { Raster } from './pixels.js';

const WHITES_OF_16_BITS = [4095, 16383, 65535];
const WHITES_OF_FLOATS = [1, 255, ...WHITES_OF_16_BITS];

/** The share of the pixels that may be hot: in any image, and in one from a camera that is known. */
const STRAYS = { unknown: 1e-4, known: 1e-2 };

/** Of the colours. It checks the alpha too. */
function largestOf({ data, width, channels }: Raster): number {
  const colours = channels < 3 ? 1 : 3;
  let largest = 0;
  let check = 0;
  for (let at = 0; at < data.length; at += channels) {
    for (let channel = 0; channel < channels; channel++) {
      const sample = Math.abs(data[at + channel]);
      if (sample > largest && channel < colours) largest = sample;
      check += sample;
    }
  }
  if (Number.isFinite(check)) return largest;
  const pixel = Math.floor(data.findIndex((sample) => !Number.isFinite(sample)) / channels);
  const place = `x ${pixel % width}, y ${Math.floor(pixel / width)}`;
  throw new HyperfeaturesError('INVALID_DATA', `The pixel at ${place} is NaN or infinite`);
}

function hasFewAbove({ data, channels }: Raster, ceiling: number, share: number): boolean {
  const colours = channels < 3 ? 1 : 3;
  let allowed = (share * data.length * colours) / channels;
  for (let at = 0; at < data.length; at += channels) {
    for (let channel = 0; channel < colours; channel++) {
      if (Math.abs(data[at + channel]) > ceiling && --allowed < 0) return false;
    }
  }
  return true;
}

/** `known` is the white of the camera that a model was trained on. The result is never below it. */
export function rangeOf(raster: Raster, known = 0): SampleRange {
  if (types.isUint8Array(raster.data)) return { white: 255, opaque: 255 };
  const isFloat = types.isFloat32Array(raster.data);
  const largest = largestOf(raster);
  function holds(white: number): boolean {
    const ceiling = white === 1 ? 2 : white; // Filters and tone curves overshoot 1 a little.
    if (largest <= ceiling) return true;
    // No sensor's stray is larger, and what is would overflow the descriptors.
    if (largest > 65535) return false;
    return hasFewAbove(raster, ceiling, white === known ? STRAYS.known : STRAYS.unknown);
  }
  const usual = (isFloat ? WHITES_OF_FLOATS : WHITES_OF_16_BITS).filter((white) => white > known);
  const white = (known > 0 ? [known, ...usual] : usual).find(holds) ?? largest;
  return { white, opaque: isFloat ? white : 65535 };
}

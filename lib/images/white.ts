// Estimates the white level of samples that have more than 8 bits.
//
// 16-bit files often hold 8 to 14 bits, and floats may run to 1, to 255 or further. So white is the
// first usual value that holds the samples. The steps are coarse on purpose: stretching to the
// image's own range would turn a flat image's noise to texture.

import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';

const WHITES_OF_16_BITS = [255, 1023, 4095, 16383, 65535];

/** Two bits more at each step, from 2^18 to 2^100, just past missing.ts's MAX_MEASURED. */
const WIDER_WHITES = Array.from({ length: 42 }, (_, step) => 4 ** (9 + step));

const WHITES_OF_FLOATS = [1, ...WHITES_OF_16_BITS, ...WIDER_WHITES];

/**
 * The `share` of the samples that may exceed white, checked on one pixel in `every`. A guessed
 * white allows for hot pixels. A known camera's white holds despite glints, unless most of the
 * image exceeds it. 61 is prime, so that the checked pixels do not line up in columns.
 */
const OUTLIERS = { guessed: { share: 1e-4, every: 1 }, known: { share: 0.5, every: 61 } };

/** An outlier of more than this many whites would overflow the descriptors. */
const MAX_OUTLIER = 65535;

/**
 * The lowest sample (at most 0) and the largest magnitude, in the channels from `first` up to
 * `end`.
 */
function extremesOf({ data, channels }: Samples, first: number, end: number) {
  // All the channels are one long run, which is much the quickest to scan.
  const [runs, step] = end - first === channels ? [1, 1] : [end - first, channels];
  let min = 0;
  let max = 0;
  for (let run = first; run < first + runs; run++) {
    for (let at = run; at < data.length; at += step) {
      const sample = data[at];
      if (sample > max) max = sample;
      if (sample < min) min = sample;
    }
  }
  return { min, largest: Math.max(max, -min) };
}

function hasFewAbove(
  { data, channels }: Samples,
  count: number,
  limit: number,
  { share, every }: typeof OUTLIERS.known,
) {
  const step = channels * every;
  let allowed = share * count * Math.ceil(data.length / step);
  for (let at = 0; at < data.length; at += step) {
    for (let channel = 0; channel < count; channel++) {
      if (Math.abs(data[at + channel]) > limit && --allowed < 0) return false;
    }
  }
  return true;
}

interface WhiteHints {
  /** The white of the camera that a model was trained on. The result is never below it. */
  known?: number;
  /** The largest sample that the file could hold. */
  ceiling?: number;
}

/** The white level of the first `count` channels. */
export function whiteOf(samples: Samples, count: number, hints: WhiteHints = {}): number {
  const { known = 0, ceiling = Number.POSITIVE_INFINITY } = hints;
  if (types.isUint8Array(samples.data)) return 255;
  const isFloat = types.isFloat32Array(samples.data);
  // Filters and tone curves overshoot 1 a little.
  const limitOf = (white: number) => (white === 1 ? 2 : white);
  const isKnown = known > 0 && hasFewAbove(samples, count, limitOf(known), OUTLIERS.known);
  if (isKnown && !isFloat) return known;

  const { min, largest } = extremesOf(samples, 0, count);
  if (isKnown && largest <= MAX_OUTLIER * known) return known;
  const holds = (white: number) =>
    largest <= limitOf(white) ||
    (largest <= MAX_OUTLIER * white &&
      hasFewAbove(samples, count, limitOf(white), OUTLIERS.guessed));
  const usual = (isFloat ? WHITES_OF_FLOATS : WHITES_OF_16_BITS).filter((white) => white > known);
  const white = usual.find(holds) ?? largest;
  // Signed samples that use both signs span twice their ceiling.
  return min < 0 ? white : Math.min(white, ceiling);
}

/** The alpha of an opaque pixel, in grey or RGB whose last channel is alpha. */
export function opaqueOf(samples: Samples, white: number): number {
  if (types.isUint8Array(samples.data)) return 255;
  const { largest } = extremesOf(samples, samples.channels - 1, samples.channels);
  // Cameras write alpha with as few bits as the colours, and some programs with fewer.
  const isFloat = types.isFloat32Array(samples.data);
  if ((isFloat ? WHITES_OF_FLOATS : WHITES_OF_16_BITS).includes(largest)) return largest;
  return Math.max(isFloat || largest === white ? white : 65535, largest);
}

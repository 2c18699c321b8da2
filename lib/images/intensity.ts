// The intensity calibration that a model stores, unless it was trained on ordinary 8-bit pictures.
//
// One image is not enough to calibrate on: a dark frame from a 16-bit camera looks like a bright
// one from a 12-bit camera. And a camera or a channel may use so little of its range that every
// patch would count as blank.

import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';
import { clamp, type Matrix } from '../base/matrix.js';

export const DEPTHS = ['uint8', 'uint16', 'float32'] as const;

/** The darkest and the brightest samples, apart from outliers. */
export interface Range {
  low: number;
  high: number;
  /** high - low in the training images that have the lowest contrast. */
  leastSpan?: number;
}

export interface Intensity extends Range {
  depth: (typeof DEPTHS)[number];
  /** The sample that stands for white in images of this depth. */
  white: number;
  /** For a multichannel model: each channel's own range, which is stretched to run from 0 to 1. */
  channels?: Range[];
}

export function depthOf({ data }: Samples): Intensity['depth'] {
  if (types.isUint8Array(data)) return 'uint8';
  return types.isUint16Array(data) ? 'uint16' : 'float32';
}

/** A plane's range and its median, from a sample of its pixels. */
interface Spread extends Range {
  median: number;
  /** Whether a tenth of its pixels, or more, have exactly its lowest value. */
  hasFloor: boolean;
}

/** One pixel in `pixelsEach` is sampled, within bounds. `max` is enough for the quantile below. */
const SAMPLED_PIXELS = { max: 4096, min: 256, pixelsEach: 16 };
/** The fraction of the pixels, at each end, that a range leaves out. */
const OUTLIER_SHARE = 1 / 1024;

/** `unit` multiplies the plane's values. */
export function spreadOf({ data }: Matrix, unit = 1): Spread {
  const { min, max, pixelsEach } = SAMPLED_PIXELS;
  const count = clamp(data.length / pixelsEach, min, max) | 0;
  const probes = new Float32Array(count);
  for (let probe = 0; probe < count; probe++) {
    // An irrational step spreads the probes evenly, and never in step with the image's width.
    probes[probe] = data[Math.floor(((probe * Math.SQRT2) % 1) * data.length)];
  }
  probes.sort();
  const outliers = Math.floor(OUTLIER_SHARE * count);
  const [low, median, high] = [outliers, count >> 1, count - 1 - outliers].map(
    (at) => unit * probes[at],
  );
  return { low, median, high, hasFloor: probes[Math.floor(count / 10)] === probes[0] };
}

/** No range counts as narrower than this share of white, so that noise is never stretched far. */
const MIN_CONTRAST = 1 / 64;

export const magnitudeOf = ({ low, high }: Range) => Math.max(Math.abs(low), Math.abs(high));

/** A range's width, with a floor. A data channel has no white, so its largest magnitude serves. */
const spanOf = (range: Range, white = magnitudeOf(range)) =>
  Math.max(range.high - range.low, MIN_CONTRAST * white) || 1;

/** The share of a working plane's range, from 0 to 1, that the training images use. */
export const contrastOf = (intensity?: Intensity) =>
  intensity && !intensity.channels
    ? Math.min(spanOf(intensity, intensity.white) / intensity.white, 1)
    : 1;

/** A stretched plane is clipped at this many times its range, so that no descriptor overflows. */
const MAX_STRETCHED = 64;

/** Maps a channel's `range` onto 0 to 1, in place. The plane holds samples divided by `white`. */
export function stretch({ data }: Matrix, range: Range, white: number): void {
  const [gain, offset] = [white / spanOf(range), range.low / spanOf(range)];
  for (let at = 0; at < data.length; at++) {
    data[at] = Math.max(-MAX_STRETCHED, Math.min(gain * data[at] - offset, MAX_STRETCHED));
  }
}

/** When an image counts as out of range. Distances are beyond the training range, in its spans. */
const FAR = {
  median: 0.5,
  /** Of the image's lowest or highest sample. */
  extreme: 8,
  /** Of a lowest value that many pixels share, as an undeclared no-data marker does. */
  floor: 0.01,
  /** Not a distance: how many times less contrast it has than the flattest training images. */
  flatter: 8,
};

const distanceFrom = ({ low, high }: Range, value: number) => Math.max(low - value, value - high);

export const hasFarExtreme = (own: Range, seen: Range, span = spanOf(seen)) =>
  Math.max(distanceFrom(seen, own.low), distanceFrom(seen, own.high)) > FAR.extreme * span;

function isFar(own: Spread, seen: Range, span: number): boolean {
  const { leastSpan = span / FAR.flatter } = seen;
  return (
    distanceFrom(seen, own.median) > FAR.median * span ||
    hasFarExtreme(own, seen, span) ||
    (own.hasFloor && seen.low - own.low > FAR.floor * span) ||
    own.high - own.low < leastSpan / FAR.flatter
  );
}

const shown = ({ low, high }: Range, unit = 1) =>
  [low, high].map((value) => Number((unit * value).toPrecision(4))).join(' to ');

/**
 * A warning if an image is far outside the training range. `planes` are samples divided by `white`.
 */
export function rangeWarning(planes: Matrix[], samples: Samples, white: number, seen?: Intensity) {
  if (!seen && depthOf(samples) === 'uint8') return undefined;
  const whole: Intensity = seen ?? { depth: 'uint8', white: 255, low: 0, high: 255 };
  const isRescaled = whole.depth === depthOf(samples) && white !== whole.white;
  for (const [channel, range] of (whole.channels ?? [whole]).entries()) {
    const own = spreadOf(planes[channel], whole.white);
    const span = spanOf(range, whole.channels ? undefined : whole.white);
    if (!isRescaled && !isFar(own, range, span)) continue;
    const sample = whole.channels ? `The samples of its channel ${channel + 1}` : 'Its samples';
    const taken = white === whole.white ? '' : `, with white at ${white} and not ${whole.white}`;
    return `${sample} run from ${shown(own, white / whole.white)}${taken}, which is far from the ${shown(range)} that the model learned from`;
  }
  return undefined;
}

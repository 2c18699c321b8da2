// What a model remembers of the samples of its training images, unless they are ordinary pictures.
//
// By itself, a dark picture from a 16-bit camera looks like a bright one from a 12-bit camera. And
// a camera, or one channel, may use so little of its range that all it sees would pass for blank.

import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';
import type { Matrix } from '../maths/matrix.js';

export const DEPTHS = ['uint8', 'uint16', 'float32'] as const;

/** The darkest and the brightest samples, apart from stray pixels. */
export interface Range {
  low: number;
  high: number;
  /** The least difference between the two within one image. */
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
export interface Spread extends Range {
  median: number;
}

/** Enough for a quantile of a thousandth, and few beside the pixels of a small tile. */
const PROBES = { most: 4096, least: 256, pixelsEach: 16 };
const STRAY_SHARE = 1 / 1024;

/** `unit` multiplies the plane's values. */
export function spreadOf({ data }: Matrix, unit = 1): Spread {
  const count = Math.max(PROBES.least, Math.min(data.length / PROBES.pixelsEach, PROBES.most)) | 0;
  const probes = new Float32Array(count);
  for (let probe = 0; probe < count; probe++) {
    probes[probe] = data[Math.floor(((probe * Math.SQRT2) % 1) * data.length)];
  }
  probes.sort();
  const strays = Math.floor(STRAY_SHARE * count);
  const [low, median, high] = [strays, count >> 1, count - 1 - strays].map(
    (at) => unit * probes[at],
  );
  return { low, median, high };
}

/** No range counts as narrower than this share of white, so that noise is never stretched far. */
const MIN_CONTRAST = 1 / 64;

export const magnitudeOf = ({ low, high }: Range) => Math.max(Math.abs(low), Math.abs(high));

/** A channel has no white of its own, so its largest sample stands for one. */
const spanOf = (range: Range, white = magnitudeOf(range)) =>
  Math.max(range.high - range.low, MIN_CONTRAST * white) || 1;

/** The share of a working plane's range, from 0 to 1, that the training images use. */
export const contrastOf = (intensity?: Intensity) =>
  intensity && !intensity.channels
    ? Math.min(spanOf(intensity, intensity.white) / intensity.white, 1)
    : 1;

/** A stretched plane is clipped at this many times its range, so that no descriptor overflows. */
const MAX_STRETCHED = 64;

/** Takes a plane of samples over `white` to one in which a channel's range runs from 0 to 1. */
export function stretch({ data }: Matrix, range: Range, white: number): void {
  const [gain, offset] = [white / spanOf(range), range.low / spanOf(range)];
  for (let at = 0; at < data.length; at++) {
    data[at] = Math.max(-MAX_STRETCHED, Math.min(gain * data[at] - offset, MAX_STRETCHED));
  }
}

/**
 * When an image is far from a range: its median is half the range outside it, an extreme is eight
 * times as far, or it has an eighth of the contrast of the flattest image in it.
 */
const FAR = { median: 0.5, extreme: 8, flatter: 8 };

function isFar(own: Spread, seen: Range, span: number): boolean {
  const outside = (value: number) => Math.max(seen.low - value, value - seen.high) / span;
  const { leastSpan = span / FAR.flatter } = seen;
  return (
    outside(own.median) > FAR.median ||
    Math.max(outside(own.low), outside(own.high)) > FAR.extreme ||
    own.high - own.low < leastSpan / FAR.flatter
  );
}

const shown = ({ low, high }: Range, unit = 1) =>
  [low, high].map((value) => Number((unit * value).toPrecision(4))).join(' to ');

/** Says if an image lies far outside what a model has seen. Its planes are samples over `white`. */
export function rangeWarning(planes: Matrix[], samples: Samples, white: number, seen?: Intensity) {
  if (!seen && depthOf(samples) === 'uint8') return undefined;
  const whole: Intensity = seen ?? { depth: 'uint8', white: 255, low: 0, high: 255 };
  const isRescaled = whole.depth === depthOf(samples) && white !== whole.white;
  for (const [channel, range] of (whole.channels ?? [whole]).entries()) {
    const own = spreadOf(planes[channel], whole.white);
    const span = spanOf(range, whole.channels ? undefined : whole.white);
    if (!isRescaled && !isFar(own, range, span)) continue;
    const subject = whole.channels ? `The samples of its channel ${channel + 1}` : 'Its samples';
    const taken = white === whole.white ? '' : `, with white at ${white} and not ${whole.white}`;
    return `${subject} run from ${shown(own, white / whole.white)}${taken}, which is far from the ${shown(range)} that the model learned from`;
  }
  return undefined;
}

// What a model remembers of the samples in training images of more than 8 bits.
//
// By itself, a dark picture from a 16-bit camera looks like a bright one from a 12-bit camera. And
// a camera may use so little of its range that everything in its pictures would pass for blank.

import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';
import type { Matrix } from '../maths/matrix.js';

export const DEPTHS = ['uint16', 'float32'] as const;

export interface Intensity {
  depth: (typeof DEPTHS)[number];
  /** The sample that stands for white in images of this depth. */
  white: number;
  /** The darkest and the brightest samples, apart from stray pixels. */
  low: number;
  high: number;
}

function depthOf({ data }: Samples) {
  if (types.isUint8Array(data)) return undefined;
  return types.isUint16Array(data) ? 'uint16' : 'float32';
}

export const knownWhite = (samples: Samples, intensity?: Intensity) =>
  intensity && intensity.depth === depthOf(samples) ? intensity.white : 0;

const PROBES = 4096;
const STRAY_PROBES = 4;

/** One image's intensity, from its grey plane. Undefined for 8 bits. */
export function measureIntensity(
  samples: Samples,
  white: number,
  { data }: Matrix,
): Intensity | undefined {
  const depth = depthOf(samples);
  if (!depth) return undefined;
  const at = (probe: number) => Math.floor(((probe * Math.SQRT2) % 1) * data.length);
  const probes = Float32Array.from({ length: PROBES }, (_, probe) => data[at(probe)]).sort();
  const [low, high] = [probes[STRAY_PROBES], probes[PROBES - 1 - STRAY_PROBES]];
  return { depth, white, low: low * white, high: high * white };
}

/** The share of a sample that must look as if it came from one camera. */
const AGREEMENT = 0.6;

/** Undefined if the images are mostly of 8 bits, or disagree about white. */
export function commonIntensity(all: (Intensity | undefined)[]): Intensity | undefined {
  for (const depth of DEPTHS) {
    const own = all.filter((one): one is Intensity => one?.depth === depth);
    const white = own.reduce((most, one) => Math.max(most, one.white), 0);
    if (own.filter((one) => one.white === white).length <= AGREEMENT * all.length) continue;
    const low = own.reduce((least, one) => Math.min(least, one.low), white);
    return { depth, white, low, high: own.reduce((most, one) => Math.max(most, one.high), low) };
  }
  return undefined;
}

/** No camera's range counts as narrower than this, so that noise alone is never stretched far. */
const LEAST_CONTRAST = 1 / 64;

/** The share of the range from black to white that the images use. */
export const contrastOf = (intensity?: Intensity) =>
  intensity ? Math.max((intensity.high - intensity.low) / intensity.white, LEAST_CONTRAST) : 1;

// Signs that an image has lost something.

import type { Matrix } from '../base/matrix.js';
import { hasColours } from '../images/channels.js';
import type { Raster } from '../images/pixels.js';

const PROBES = 1024;

/** The place of a probe among `length`. An irrational step is never in step with the width. */
function placeOf(probe: number, length: number): number {
  const turns = probe * Math.SQRT2;
  return Math.floor((turns - Math.floor(turns)) * length);
}

/** A colour picture has at least this much chroma for its green: more than rounding gives. */
const MIN_SATURATION = 0.01;

export function hasColour(raster: Raster): boolean {
  const { data, width, height, channels } = raster;
  if (channels < 3 || !hasColours(raster)) return false;
  let [chroma, total] = [0, 0];
  for (let probe = 0; probe < PROBES; probe++) {
    const at = channels * placeOf(probe, width * height);
    chroma += Math.abs(data[at] - data[at + 1]) + Math.abs(data[at + 2] - data[at + 1]);
    total += data[at + 1];
  }
  return chroma > MIN_SATURATION * total;
}

/** Greys within this of 0 or 1 count as clipped. */
const CLIPPING = 0.02;

export function clippedShare({ data }: Matrix): number {
  let count = 0;
  for (let at = 0; at < data.length; at++) if (Math.abs(data[at] - 0.5) > 0.5 - CLIPPING) count++;
  return count / data.length;
}

const MAX_ENLARGEMENT = 4;
/**
 * Doubling the lag multiplies second differences by about 1.7 in a photograph, and by about 2.6 in
 * one that was enlarged twice over and saved as a JPEG.
 */
const SMOOTH_GROWTH = 2.3;

/** The size of some second differences along the rows. */
function roughnessOf({ data }: Matrix, lag: number): number {
  const reach = 2 * MAX_ENLARGEMENT;
  let total = 0;
  for (let probe = 0; probe < PROBES; probe++) {
    const at = reach + placeOf(probe, data.length - 2 * reach);
    total += Math.abs(data[at - lag] + data[at + lag] - 2 * data[at]);
  }
  return total;
}

/** The first lag, of 1, 2 and 4, at which a plane is no smoother than a sharp photograph. */
export function enlargementOf(plane: Matrix): number {
  let lag = 1;
  while (
    lag < MAX_ENLARGEMENT &&
    roughnessOf(plane, 2 * lag) > SMOOTH_GROWTH * roughnessOf(plane, lag)
  )
    lag *= 2;
  return lag;
}

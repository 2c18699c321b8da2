// A keypoint's place, size, direction and handedness, packed in 32 bits.

import { clamp, range } from '../base/matrix.js';

/** Lengths are in units of the picture's longer side. */
export interface Pose {
  x: number;
  y: number;
  sigma: number;
  /** In radians, clockwise as an image is shown. */
  angle: number;
  isMirrored: boolean;
}

const PLACES = 1024;
const ANGLES = 64;
/** Scales are counted in fifths of an octave, from this one up. */
const SCALES = { least: 2 ** -8.5, perOctave: 5, count: 31 };

const SIGMAS = range(SCALES.count).map((scale) => SCALES.least * 2 ** (scale / SCALES.perOctave));

/** The pose of a code that describes the whole picture. No keypoint has its scale. */
export const WHOLE_PICTURE = SCALES.count << 20;

export function packPose({ x, y, sigma, angle, isMirrored }: Pose): number {
  const place = (value: number) => clamp(Math.floor(PLACES * value), 0, PLACES - 1);
  const octaves = Math.log2(sigma / SCALES.least);
  const scale = clamp(Math.round(SCALES.perOctave * octaves), 0, SCALES.count - 1);
  const turn = Math.round((ANGLES * angle) / (2 * Math.PI)) & (ANGLES - 1);
  return place(x) | (place(y) << 10) | (scale << 20) | (turn << 25) | (Number(isMirrored) << 31);
}

export const xOf = (pose: number) => ((pose & (PLACES - 1)) + 0.5) / PLACES;
export const yOf = (pose: number) => xOf(pose >> 10);
export const octavesOf = (pose: number) => ((pose >> 20) & 31) / SCALES.perOctave;
export const sigmaOf = (pose: number) => SIGMAS[(pose >> 20) & 31];
export const angleOf = (pose: number) => (((pose >> 25) & (ANGLES - 1)) * 2 * Math.PI) / ANGLES;
export const handednessOf = (pose: number) => (pose < 0 ? -1 : 1);

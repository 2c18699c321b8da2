// A 64-bit code for a round patch, which does not change when the patch is turned or mirrored.
//
// The patch is projected on the modes of a disc, z = Σ patch(r, φ) J_m(α r) e^(imφ), where α is the
// kth zero of the Bessel function J_m. On photographs these are nearly uncorrelated. Turning the
// patch by θ multiplies z by e^(imθ), and mirroring conjugates it. So one mode fixes the direction,
// a second the handedness, and the code is the signs of the rest, from coarse to fine.

import type { Backend } from '../backend/backend.js';
import { memoised } from '../base/collections.js';
import { type Matrix, mean, range, zeros } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import { CODE_BITS } from './keypoints.js';

/** The samples along each side of a patch. */
export const PATCH_SIDE = 14;

/** Bessel's integral, by the midpoint rule. */
function bessel(order: number, x: number): number {
  const steps = 24;
  let total = 0;
  for (let step = 0.5; step < steps; step++) {
    const angle = (Math.PI * step) / steps;
    total += Math.cos(order * angle - x * Math.sin(angle));
  }
  return total / steps;
}

/** The lowest modes of a disc, in ascending order of frequency. Each is named "m,k". */
function modesOfDisc(count: number) {
  const modes: { name: string; order: number; zero: number }[] = [];
  const step = 0.125;
  for (let x = 1; modes.length < count; x += step) {
    for (let order = 0; order < x; order++) {
      const [before, after] = [bessel(order, x), bessel(order, x + step)];
      if (before * after >= 0) continue;
      const name = `${order},${modes.filter((mode) => mode.order === order).length + 1}`;
      modes.push({ name, order, zero: x + (step * before) / (before - after) });
    }
  }
  return modes.slice(0, count);
}

/** At a blob's centre, these only repeat what the modes before them say. */
const REDUNDANT = ['0,2', '0,3', '1,3'];
const MODES = modesOfDisc(43).filter(({ name }) => !REDUNDANT.includes(name));
const ORDERS = Int32Array.from(MODES, ({ order }) => order);

/** Mode i has its real part in column 2i, and its imaginary part in the next. */
const columnOf = (name: string) => 2 * MODES.findIndex((mode) => mode.name === name);
const DIRECTION = columnOf('1,1');
const HANDEDNESS = columnOf('2,1') + 1;
/** The standard pose fixes the sign of these, the last because a blob's centre has no slope. */
const CONSTANT = [DIRECTION, DIRECTION + 1, HANDEDNESS, columnOf('1,2')];

/** The column whose sign gives each bit. A mode of order 0 is real. */
export const CODE_COLUMNS = Int32Array.from(range(2 * MODES.length))
  .filter((column) => (ORDERS[column >> 1] > 0 || column % 2 === 0) && !CONSTANT.includes(column))
  .slice(0, CODE_BITS);

/** Each mode's real and imaginary part, as a column of mean 0 and about length 1. */
const filtersFor = memoised((backend: Backend) => {
  const weights = zeros(PATCH_SIDE ** 2, 2 * MODES.length);
  const centred = (index: number) => (2 * index + 1) / PATCH_SIDE - 1;
  const disc = range(weights.rows)
    .map((row) => ({ row, x: centred(row % PATCH_SIDE), y: centred(Math.floor(row / PATCH_SIDE)) }))
    .filter(({ x, y }) => Math.hypot(x, y) < 1);
  for (const [mode, { order, zero }] of MODES.entries()) {
    const radial = disc.map(({ x, y }) => bessel(order, zero * Math.hypot(x, y)));
    for (const [part, wave] of [Math.cos, Math.sin].entries()) {
      const values = disc.map(({ x, y }, at) => radial[at] * wave(order * Math.atan2(y, x)));
      const [offset, length] = [mean(values), Math.hypot(...radial)];
      for (const [at, { row }] of disc.entries()) {
        weights.data[row * weights.cols + 2 * mode + part] = (values[at] - offset) / length;
      }
    }
  }
  return backend.packAffine({ weights, bias: new Float32Array(weights.cols) });
});

/** The modes of each row of `patches`, in scratch memory. */
export function modesOf(context: Context, patches: Matrix): Matrix {
  const modes = context.matrix('disc modes', patches.rows, 2 * MODES.length);
  context.backend.applyAffine(filtersFor(context.backend), patches, modes);
  return modes;
}

/** The real and imaginary part of e^(-imθ), for each order m. */
const powers = new Float64Array(2 * Math.max(...ORDERS) + 2);

/** Turns and mirrors a patch's modes to the standard pose, in place. Returns the pose they had. */
export function standardise(modes: Float32Array) {
  const angle = Math.atan2(modes[DIRECTION + 1], modes[DIRECTION]);
  const cos = Math.cos(angle);
  const sin = -Math.sin(angle);
  powers[0] = 1;
  for (let at = 2; at < powers.length; at += 2) {
    powers[at] = powers[at - 2] * cos - powers[at - 1] * sin;
    powers[at + 1] = powers[at - 2] * sin + powers[at - 1] * cos;
  }
  const isMirrored = modes[HANDEDNESS - 1] * powers[5] + modes[HANDEDNESS] * powers[4] < 0;
  const sign = 1 - 2 * Number(isMirrored);
  for (let at = 0; at < modes.length; at += 2) {
    const power = 2 * ORDERS[at >> 1];
    const real = modes[at];
    const imaginary = modes[at + 1];
    modes[at] = real * powers[power] - imaginary * powers[power + 1];
    modes[at + 1] = sign * (real * powers[power + 1] + imaginary * powers[power]);
  }
  return { angle, isMirrored };
}

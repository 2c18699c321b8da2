// A mask's pixel values, and the statistics that tell a class's own value, its tone, from the blends
// that anti-aliasing, resizing and JPEG leave at its edges.

import type { Size } from '../../images/pixels.js';

/**
 * A mask's value is one number: the level of a grey, or this plus 0xRRGGBB for any other colour.
 */
const COLOUR = 2 ** 24;

/** A grey's 0xRRGGBB is its level times this. */
const GREY = 0x010101;

export const valueOfColour = (colour: number) =>
  colour % GREY === 0 ? colour & 0xff : COLOUR + colour;

/** Like `128` or `#000080`. */
export const nameOfValue = (value: number) =>
  value < COLOUR ? `${value}` : `#${(value - COLOUR).toString(16).padStart(6, '0')}`;

const channelOf = (value: number, shift: number) =>
  value < COLOUR ? value : (value >> shift) & 0xff;

/** The largest difference in any channel. */
export function distance(one: number, other: number): number {
  if (one < COLOUR && other < COLOUR) return Math.abs(one - other);
  const gap = (shift: number) => Math.abs(channelOf(one, shift) - channelOf(other, shift));
  return Math.max(gap(16), gap(8), gap(0));
}

export const brightness = (value: number) => distance(value, 0);

export const brightest = (values: Iterable<number>) =>
  [...values].reduce((best, next) => (brightness(next) > brightness(best) ? next : best), 0);

export const nearest = (tones: number[], value: number) =>
  tones.reduce((best, next) => (distance(next, value) < distance(best, value) ? next : best));

/** A sort key under which a blend of two values lies between them. */
export const orderOf = (value: number) => (value < COLOUR ? value * GREY : value - COLOUR);

/** A mask's values, row after row. */
export interface Plane extends Size {
  values: Uint8Array | Uint16Array | Int32Array | Float32Array;
}

/** Whether `test` holds for any pixel of the square around a pixel. */
export function someAround(
  { width, height }: Size,
  at: number,
  radius: number,
  test: (other: number) => boolean,
): boolean {
  const [x, y] = [at % width, Math.floor(at / width)];
  const [left, right] = [Math.max(x - radius, 0), Math.min(x + radius, width - 1)];
  for (let row = Math.max(y - radius, 0); row <= Math.min(y + radius, height - 1); row++) {
    for (let column = left; column <= right; column++) if (test(row * width + column)) return true;
  }
  return false;
}

/** Whether a pixel has eight neighbours, all within `noise` of its value. */
export function isFlat({ values, width }: Plane, at: number, noise = 0): boolean {
  const [value, x] = [values[at], at % width];
  if (x === 0 || x === width - 1 || at < width || at >= values.length - width) return false;
  for (let middle = at - width; middle <= at + width; middle += width) {
    for (let other = middle - 1; other <= middle + 1; other++) {
      if (values[other] !== value && distance(values[other], value) > noise) return false;
    }
  }
  return true;
}

function isOnSlope(plane: Plane, at: number): boolean {
  const own = orderOf(plane.values[at]);
  return (
    someAround(plane, at, 1, (other) => orderOf(plane.values[other]) < own) &&
    someAround(plane, at, 1, (other) => orderOf(plane.values[other]) > own)
  );
}

/** How many pixels have a value. */
export interface Count {
  pixels: number;
  /** Those inside an area of the value. */
  flat: number;
  /** Those between a lower and a higher neighbour. */
  sloping: number;
}

/** The count of each value but black. */
export type Histogram = Map<number, Count>;

/** Beyond this many values, only flat ones are added, so that a photograph takes bounded memory. */
const MAX_VALUES = 4096;

export function addCount(histogram: Histogram, value: number, count: Count): void {
  const known = histogram.get(value);
  if (known) {
    known.pixels += count.pixels;
    known.flat += count.flat;
    known.sloping += count.sloping;
  } else if (count.flat > 0 || histogram.size < MAX_VALUES) {
    histogram.set(value, { ...count });
  }
}

export function histogramOf(plane: Plane, noise = 0): { histogram: Histogram; black: number } {
  const { values } = plane;
  const histogram: Histogram = new Map();
  let black = values.length;
  for (let at = 0; at < values.length;) {
    const value = values[at];
    if (value === 0) {
      at++;
      continue;
    }
    const run = { pixels: 0, flat: 0, sloping: 0 };
    for (; at < values.length && values[at] === value; at++) {
      run.pixels++;
      if (isFlat(plane, at, noise)) run.flat++;
      else if (isOnSlope(plane, at)) run.sloping++;
    }
    black -= run.pixels;
    addCount(histogram, value, run);
  }
  return { histogram, black };
}

/**
 * Extends `tones` with each value that is over `tolerance` from them all, in order of flat area.
 */
export function withDistinct(tones: number[], counts: [number, Count][], tolerance: number) {
  const all = [...tones];
  for (const [value] of counts.toSorted(([, a], [, b]) => b.flat - a.flat)) {
    if (all.every((tone) => distance(tone, value) > tolerance)) all.push(value);
  }
  return all;
}

/** How many pixels lie within `tolerance` of one of the `tones`, besides the black ones. */
export function countNear(histogram: Histogram, tones: number[], tolerance: number): number {
  let total = 0;
  for (const [value, { pixels }] of histogram) {
    if (tones.some((tone) => distance(tone, value) <= tolerance)) total += pixels;
  }
  return total;
}

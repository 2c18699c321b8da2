// Snaps the pixels of an anti-aliased or JPEG mask to its tones: the values that were painted.

import {
  brightest,
  brightness,
  countNear,
  histogramOf,
  isFlat,
  nearest,
  orderOf,
  type Plane,
  someAround,
  withDistinct,
} from './tones.js';

/** A pixel's tone, by its index in the plane. */
type ToneAt = (at: number) => number;

/** Anti-aliasing and resizing blend a pixel with those that are at most this far away. */
const EDGE_RADIUS = 3;

/** Ringing stays below this share of a tone. Anything brighter was drawn. */
const MAX_RINGING = 1 / 4;

/**
 * Thresholds at half the tone. An object that is too thin to reach the tone is thresholded at half
 * its local peak instead, so that it neither vanishes nor breaks up.
 */
function halfMaximum(plane: Plane, tone: number): ToneAt {
  const { values } = plane;
  const full = brightness(tone);
  return (at) => {
    const own = brightness(values[at]);
    if (own >= full / 2) return tone;
    if (own < full * MAX_RINGING) return 0;
    const isPeak = (other: number) => brightness(values[other]) > 2 * own;
    return someAround(plane, at, EDGE_RADIUS, isPeak) ? 0 : tone;
  };
}

/** The value that steepest ascent (direction 1) or descent (-1) from a pixel ends at. */
function endOfSlope(plane: Plane, start: number, direction: number): number {
  const heightAt = (at: number) => direction * orderOf(plane.values[at]);
  let end = start;
  for (let from = -1; from !== end;) {
    from = end;
    someAround(plane, from, 1, (other) => {
      if (heightAt(other) > heightAt(end)) end = other;
      return false;
    });
  }
  return plane.values[end];
}

/**
 * The nearest tone would be wrong: an edge from 0 to 255 passes through 128, which may be a class.
 * So a pixel chooses only among the tones at the two ends of its slope and those of flat areas
 * nearby.
 */
function nearestBeside(plane: Plane, tones: number[]): ToneAt {
  const { values } = plane;
  const flat = new Uint8Array(values.length).map((_, at) => Number(isFlat(plane, at)));
  return (at) => {
    if (flat[at]) return nearest(tones, values[at]);
    const ends = [1, -1].map((direction) => nearest(tones, endOfSlope(plane, at, direction)));
    const beside = tones.filter((tone) =>
      someAround(plane, at, EDGE_RADIUS, (other) => flat[other] > 0 && values[other] === tone),
    );
    return nearest([...ends, ...beside], values[at]);
  };
}

/** `tones` are those of the classes, without black. */
export const hardened = (plane: Plane, tones: number[]): ToneAt =>
  tones.length === 1 ? halfMaximum(plane, tones[0]) : nearestBeside(plane, [0, ...tones]);

/** In levels of 255, for JPEG down to a quality of about 50. */
export const JPEG = {
  /** Neighbours within an area differ by up to this. */
  noise: 6,
  /** An area's value is within this of its tone. */
  drift: 32,
  /** Ringing reaches this far from a tone. */
  ringing: 64,
};

/** Fewer flat pixels than a quarter of a JPEG block may be ringing. */
const MIN_JPEG_AREA = 16;

/** Even a mask of fine lines has this share of its pixels near its two tones. A photograph has not. */
const MIN_TWO_TONE_SHARE = 0.75;

/**
 * The foreground tone of a binary JPEG mask, or 0 if it is all black. If no flat area has that
 * tone, `isSolid` is false and the tone is just the brightest value.
 */
export function toneOfJpeg(plane: Plane): { tone: number; isSolid: boolean } {
  const { histogram, black } = histogramOf(plane, JPEG.noise);
  const flat = [...histogram].filter(([, count]) => count.flat > 0);
  const candidates = withDistinct([0], flat, JPEG.drift);
  const areas = new Map<number, number>();
  for (const [value, count] of flat) {
    const tone = nearest(candidates, value);
    areas.set(tone, (areas.get(tone) ?? 0) + count.flat);
  }
  const solid = candidates.filter((tone) => tone !== 0 && (areas.get(tone) ?? 0) >= MIN_JPEG_AREA);
  const tone = solid[0] ?? brightest(histogram.keys());

  // JPEG often turns black into 1 or 2.
  if (black === 0 && histogram.size === 1 && brightness(tone) <= JPEG.noise)
    return { tone: 0, isSolid: false };

  const advice = 'Export it as PNG';
  if (tone !== 0 && brightness(tone) < JPEG.ringing) {
    throw new Error(`its values are too close to black to survive JPEG. ${advice}`);
  }
  const share = (black + countNear(histogram, [0, tone], JPEG.ringing)) / plane.values.length;
  if (solid.length > 1 || share < MIN_TWO_TONE_SHARE) {
    throw new Error(`it has several tones, and JPEG changes the colours that name them. ${advice}`);
  }
  return { tone, isSolid: solid.length > 0 };
}

/**
 * Thresholds a binary JPEG mask. Its foreground becomes the nearest of `tones`, if there are any.
 */
export function hardenedJpeg(plane: Plane, tones: number[]): ToneAt {
  const { tone } = toneOfJpeg(plane);
  if (tone === 0) return () => 0;
  const meant = tones.length > 0 ? nearest(tones, tone) : tone;
  return (at) => (brightness(plane.values[at]) > brightness(tone) / 2 ? meant : 0);
}

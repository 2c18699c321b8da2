// Decides what the values of a set of masks mean. One mask cannot tell: a thin class and a soft edge
// look alike in it, and so do a binary mask and one that happens to hold a single class.

import { HyperfeaturesError } from '../../base/errors.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation, mapImages } from '../../images/operations.js';
import type { Run } from '../../images/run.js';
import { JPEG, toneOfJpeg } from './edges.js';
import { OBJECT } from './labels.js';
import type { MaskOptions, MaskScheme } from './mask.js';
import { readMaskFile } from './mask-file.js';
import {
  addCount,
  brightest,
  brightness,
  type Count,
  countNear,
  type Histogram,
  histogramOf,
  nameOfValue,
  valueOfColour,
  withDistinct,
} from './tones.js';

type Measured =
  { histogram: Histogram; black: number; pixels: number } | ReturnType<typeof toneOfJpeg>;

const measureMasks = defineImageOperation(
  import.meta.url,
  'measure masks',
  async (_, { image }, { limits }: { limits: ImageLimits }): Promise<Measured | undefined> => {
    try {
      const file = await readMaskFile(image, limits);
      return file.isJpeg ? toneOfJpeg(file) : { ...histogramOf(file), pixels: file.values.length };
    } catch {
      return undefined; // Its image is skipped and named when the mask is read for its labels.
    }
  },
);

/** A value is a class if this fraction of its pixels is flat. A blend is flat only by chance. */
const MIN_FLAT_SHARE = 0.05;

const isSolid = ({ flat, pixels }: Count) => flat >= MIN_FLAT_SHARE * pixels;

const solidIn = (histogram: Histogram) => [...histogram].filter(([, count]) => isSolid(count));

/** Integers below this are taken for class ids, which are never anti-aliased. */
const MIN_SOFT_TONE = 32;

/**
 * A mask has soft edges if it has more blended values than classes. A single blend does not count,
 * as it may be a class for the objects' outlines.
 */
function hasSoftEdges(histogram: Histogram): boolean {
  const isNumber = (value: number) => Number.isInteger(value) && value < MIN_SOFT_TONE;
  if ([...histogram.keys()].every(isNumber)) return false;
  const blends = [...histogram.values()].filter(
    (count) => !isSolid(count) && count.sloping > count.pixels / 2,
  );
  return blends.length > Math.max(solidIn(histogram).length, 1);
}

/** What a set of masks holds. */
class Census {
  /** Of the masks that are not JPEG. */
  readonly histogram: Histogram = new Map();
  black = 0;
  pixels = 0;
  /** The values that some mask with hard edges has as an area, or as its only value. */
  readonly certain = new Set<number>();
  /** Whether some mask with hard edges has two values beside black. */
  hasTwoInOne = false;
  /** The tone of each JPEG, which is flat if it fills an area. */
  readonly ofJpegs: Histogram = new Map();

  add(mask: Measured): void {
    if ('tone' in mask) {
      const count = { pixels: 1, flat: Number(mask.isSolid), sloping: 0 };
      if (mask.tone !== 0) addCount(this.ofJpegs, mask.tone, count);
      return;
    }
    const { histogram } = mask;
    this.black += mask.black;
    this.pixels += mask.pixels;
    for (const [value, count] of histogram) addCount(this.histogram, value, count);
    if (hasSoftEdges(histogram)) return;
    this.hasTwoInOne ||= histogram.size > 1;
    if (mask.black === 0) return; // It may have been a JPEG, in which black is often 1 or 2.
    for (const [value, count] of histogram) {
      if (isSolid(count) || histogram.size === 1) this.certain.add(value);
    }
  }
}

/**
 * A wide blur has flat steps near each tone. They lie within this fraction of the brightest value.
 */
const SOFT_DRIFT = 1 / 32;

/** Soft masks have at least this share of their pixels at a tone. Photographs have less. */
const MIN_TONE_SHARE = 0.25;

function softTones({ histogram, certain, black, pixels }: Census, named: number[]): number[] {
  const peak = brightest(histogram.keys());
  const drift = SOFT_DRIFT * brightness(peak);
  const found = withDistinct([...new Set([0, ...named, ...certain])], solidIn(histogram), drift);
  // Fine lines have no flat pixel.
  const tones = found.length > 1 ? found : [0, peak];
  if (black + countNear(histogram, tones, drift) >= MIN_TONE_SHARE * pixels) return tones;
  throw new HyperfeaturesError(
    'INVALID_ANNOTATION',
    'The masks have smooth shades, as photographs do, and hardly any areas of one value. ' +
      'Are the images and the masks the right way round?',
  );
}

/** The values that mean "true" in a binary mask. */
const WHITES = [1, 255, 65_535];

function schemeOf(census: Census, options: MaskOptions, classes: string[]): MaskScheme {
  const { histogram, ofJpegs } = census;
  const named = (options.palette ?? []).map((entry) =>
    'index' in entry ? entry.index : valueOfColour(entry.colour),
  );
  const unnamed = new Map(
    [...histogram].filter(([value, n]) => isSolid(n) || !named.includes(value)),
  );
  const isSoft = hasSoftEdges(unnamed);
  const exact = isSoft
    ? softTones(census, named)
    : [...new Set([0, ...named, ...histogram.keys()])];
  const solid = [...ofJpegs].filter(([, { flat }]) => flat > 0);
  const [, ...tones] = withDistinct(exact, solid, JPEG.drift);
  if (tones.length === 0 && ofJpegs.size > 0) tones.push(brightest(ofJpegs.keys()));

  const isBinary =
    tones.length === 1 || (!census.hasTwoInOne && tones.every((tone) => WHITES.includes(tone)));
  const known = tones.map(nameOfValue).filter((name) => classes.includes(name));
  const hasForeground = isBinary && !options.palette && known.length <= 1;
  // Masks with hard edges can have thousands of values, which only a JPEG among them would need.
  const needed = isSoft || ofJpegs.size > 0 ? tones : undefined;
  const foreground = hasForeground ? (known[0] ?? OBJECT) : undefined;
  return { ...options, tones: needed, isSoft, foreground };
}

/**
 * Reads every mask, since one class may be in a single one. A binary mask's class is `object`,
 * unless `classes` holds the name of its value, such as `255`.
 */
export async function surveyMasks(
  run: Run,
  examples: Example[],
  options: MaskOptions,
  classes: string[] = [],
): Promise<MaskScheme> {
  const masks = examples.flatMap(({ mask }) => (mask ? [{ image: mask }] : []));
  if (masks.length === 0 || options.instances) return options;
  const census = new Census();
  const measured = mapImages(run.job, measureMasks, masks, { limits: run.limits });
  for await (const { index, outcome } of measured) {
    run.progress('reading masks', index + 1, masks.length);
    if (!outcome.failure && outcome.value) census.add(outcome.value);
  }
  return schemeOf(census, options, classes);
}

/** Warns that a class under three pixels wide cannot be told from a blend of the others. */
export function warnOfBlends(run: Run, scheme: MaskScheme): void {
  const { isSoft, tones = [], palette, foreground } = scheme;
  if (!isSoft || palette || foreground !== undefined) return;
  run.warn(
    `The masks have soft edges, so only ${tones.map(nameOfValue).sort().join(', ')} were taken for classes, ` +
      'and other values for blends of them. If a class is missing, name them all in a `palette`.',
  );
}

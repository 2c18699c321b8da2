// Before any learning, a sample of the training images decides the model's channels, its intensity
// and the size of its patches.

import { quantile } from '../../base/matrix.js';
import { channelsToLearn } from '../../images/channels.js';
import { openImage } from '../../images/decode.js';
import type { Example } from '../../images/example.js';
import {
  depthOf,
  hasFarExtreme,
  type Intensity,
  magnitudeOf,
  type Range,
  spreadOf,
} from '../../images/intensity.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import { planesOf } from '../../images/planes.js';
import type { Run } from '../../images/run.js';
import {
  type Preparation,
  readDownscaled,
  scaledPlanes,
  scaleWithin,
} from '../../images/working.js';
import { type ImageStatistics, type Input, planInput } from '../plan.js';
import type { ImageSettings } from '../settings.js';

/** Enough to outvote a few odd frames, and a small part of what the codebooks decode. */
const SURVEYED_IMAGES = 100;

interface Survey extends Pick<Intensity, 'depth' | 'white'> {
  /** Absent for grey or RGB. */
  channels?: number;
  /** Of each channel, or else of the grey. */
  ranges: Range[];
}

const ORDINARY: Survey = { depth: 'uint8', white: 255, ranges: [] };

const surveyImages = defineImageOperation(
  import.meta.url,
  'survey',
  async (context, { image }, settings: { preparation: Preparation; limits: ImageLimits }) => {
    const opened = await openImage(image, settings.limits);
    const side =
      Math.sqrt(opened.width * opened.height) * scaleWithin(opened, settings.preparation.bounds);
    if (opened.isOrdinary) return { ...ORDINARY, side };
    const { raster, working } = await readDownscaled(opened, settings.preparation);
    const channels = channelsToLearn(raster);
    const source = planesOf(context, raster, { channels });
    const { samples, white } = source;
    const ranges = scaledPlanes(context, source, raster, working).map((one) =>
      spreadOf(one, white),
    );
    return { depth: depthOf(samples), white, channels, ranges, side };
  },
);

/** The items that have the commonest key. Of keys that tie, the largest wins. */
function commonest<T>(items: T[], keyOf: (item: T) => number): T[] {
  const groups = [...Map.groupBy(items, keyOf)];
  const [[, largest]] = groups.sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || b - a);
  return largest;
}

/**
 * Groups white levels for the vote. A 12-bit camera's dark frames look like 8 or 10 bits, so those
 * three count as one.
 */
const familyOf = ({ white }: Survey) => (white < 255 ? white : Math.max(white, 4095));

/** The chosen white is this quantile of the whites in the winning group. */
const HELD_SHARE = 0.9;

/** Floats that never reach one 8-bit level are data in small units, not dark pictures. */
const SMALL_UNITS = 1 / 255;

/** The typical range ignores this fraction of the images at each end. */
const TYPICAL = 0.2;

/** The quantile of contrast that counts as the lowest. Anything below it may be a blank frame. */
const BLANK_SHARE = 0.03;

const hull = (ranges: Range[]): Range => ({
  low: Math.min(...ranges.map(({ low }) => low)),
  high: Math.max(...ranges.map(({ high }) => high)),
});

/** The range of all the images except outliers, such as one with an undeclared no-data marker. */
function commonRange(ranges: Range[]): Range {
  const quantileOf = (field: (range: Range) => number, share: number) =>
    quantile(ranges.map(field), share);
  const typical = {
    low: quantileOf(({ low }) => low, TYPICAL),
    high: quantileOf(({ high }) => high, 1 - TYPICAL),
  };
  const kept = ranges.filter((own) => !hasFarExtreme(own, typical));
  const leastSpan = quantileOf(({ low, high }) => high - low, BLANK_SHARE);
  return { ...hull([typical, ...kept]), leastSpan };
}

/** Undefined if the images are mostly ordinary pictures. */
function commonIntensity(surveys: Survey[]): Intensity | undefined {
  const alike = commonest(surveys, ({ channels = 0 }) => channels);
  const sameDepth = commonest(alike, ({ depth }) => ['float32', 'uint16', 'uint8'].indexOf(depth));
  const [{ depth, channels }] = sameDepth;
  if (depth === 'uint8' && !channels) return undefined;

  const whites = Float64Array.from(commonest(sameDepth, familyOf), ({ white }) => white).sort();
  const white = whites[Math.ceil(HELD_SHARE * whites.length) - 1];
  // A frame with a higher white has a glint, or is another camera's.
  const held = sameDepth.filter((one) => one.white <= white);
  const channelRanges = held[0].ranges.map((_, channel) =>
    commonRange(held.map(({ ranges }) => ranges[channel])),
  );
  const whole = channels ? hull(channelRanges) : channelRanges[0];
  const magnitude = magnitudeOf(whole);
  return {
    depth,
    white: magnitude > 0 && magnitude < SMALL_UNITS ? 2 ** Math.ceil(Math.log2(magnitude)) : white,
    ...whole,
    ...(channels && { channels: channelRanges }),
  };
}

/** The examples are in random order. */
export async function learnStatistics(
  run: Run,
  preparation: Preparation,
  examples: Example[],
): Promise<ImageStatistics> {
  const surveys: (Survey & { side: number })[] = [];
  for await (const { value } of run.mapImages('calibrating', surveyImages, examples, {
    preparation,
  })) {
    if (surveys.push(value) === SURVEYED_IMAGES) break;
  }
  if (surveys.length === 0) throw run.noImages('train on');
  return {
    intensity: commonIntensity(surveys),
    side: quantile(
      surveys.map(({ side }) => side),
      0.5,
    ),
  };
}

/** The working image and the base descriptor that suit some examples, which are in random order. */
export async function learnInput(
  run: Run,
  settings: ImageSettings,
  examples: Example[],
): Promise<Input> {
  const input = planInput(settings);
  if (input.preparation.needs === 'maps') return input;
  return planInput(settings, await learnStatistics(run, input.preparation, examples));
}

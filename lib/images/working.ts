// The working image: upright, in planes, and scaled down to the model's size.

import type { SampleRange } from '../backend/backend.js';
import { trimMemory } from '../backend/load.js';
import { HyperfeaturesError } from '../errors.js';
import type { Matrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { openImage } from './decode.js';
import { checkValues, type FeatureMap, isFeatureMaps } from './feature-maps.js';
import { type Intensity, knownWhite } from './intensity.js';
import type { ImageLimits } from './limits.js';
import type { ImageSource, Raster, Size } from './pixels.js';
import { cutOut, withoutBorders } from './trim.js';
import { rangeOf } from './white.js';

/** A horizontal strip of an image, which is worked on by itself. */
export interface Band {
  /** It owns the nodes that are centred from here, in the working image's pixels... */
  top: number;
  /** ...up to here. */
  bottom: number;
  /** It also has the nodes within this many pixels of those... */
  reach: number;
  /** ...and this many more rows of each layer's grid, which their features are made of. */
  rows: number;
}

export interface WorkingImage {
  size: Size;
  /** The size of the upright original. */
  original: Size;
  /** Grey from 0 to 1. Blue and red chroma follow, if the model and the picture have colour. */
  planes: Matrix[];
  /** In place of planes: the caller's own descriptors. */
  maps?: FeatureMap[];
  /** If present, only this part of the image is described. */
  band?: Band;
  /** Whether it is described with left and right exchanged. */
  isMirrored?: boolean;
}

export interface Preparation {
  /** The most that the long side and the short side may be. Images are never scaled up. */
  bounds: readonly [long: number, short: number];
  /** The least that either side may be, once scaled. */
  patch: number;
  /** What the streams read, if it is more than the grey plane. */
  needs?: 'colour' | 'maps';
  /** Whether plain borders are cut off first. */
  trims?: boolean;
  /** What training found in images of more than 8 bits. */
  intensity?: Intensity;
}

/** Bounds that leave every image as it is. */
export const NATIVE_BOUNDS = [2 ** 31 - 1, 2 ** 31 - 1] as const;

/** What an image is scaled by to fit within some bounds. */
export const scaleWithin = ({ width, height }: Size, [long, short]: Preparation['bounds']) =>
  Math.min(1, long / Math.max(width, height), short / Math.min(width, height));

export function workingSize({ width, height }: Size, { bounds, patch }: Preparation): Size {
  const scale = scaleWithin({ width, height }, bounds);
  const size = { width: Math.round(width * scale), height: Math.round(height * scale) };
  if (Math.min(size.width, size.height) >= patch) return size;
  const scaled =
    scale < 1 ? `; scaled to fit ${bounds.join('x')} it is ${size.width}x${size.height}` : '';
  throw new HyperfeaturesError(
    'IMAGE_TOO_SMALL',
    `The image is ${width}x${height}${scaled}, and a patch needs ${patch} pixels each way`,
  );
}

/** An image that is decoded, and not yet scaled. */
export interface DecodedImage {
  /** Absent if there are `maps`. */
  raster?: Raster;
  maps?: FeatureMap[];
  original: Size;
  working: Size;
  preparation?: Preparation;
}

function decodedMaps(source: ImageSource): DecodedImage {
  if (!isFeatureMaps(source)) {
    const message = "A model with the descriptor 'own' takes { maps }, and not pictures";
    throw new HyperfeaturesError('INVALID_DATA', message);
  }
  checkValues(source);
  const [{ width, height }] = source.maps;
  return { maps: source.maps, original: { width, height }, working: { width, height } };
}

/** Decoding more than this leaves enough freed memory behind to be worth giving back. */
const LARGE_RASTER_BYTES = 2 ** 23;

export async function decodeImage(
  source: ImageSource,
  preparation: Preparation,
  limits: ImageLimits,
): Promise<DecodedImage> {
  if (preparation.needs === 'maps') return decodedMaps(source);
  const { width, height, read } = await openImage(source, limits);
  const working = workingSize({ width, height }, preparation);
  // A decoder skips most of the work on a large photo if it may reduce it. It stops at twice the
  // working size, so that our own area averaging shapes the result, whatever the format.
  const factor = preparation.trims ? 4 : 2; // Trimming may leave only half of the picture.
  const reduced = { width: factor * working.width, height: factor * working.height };
  const raster = await read({ size: width > 1.5 * reduced.width ? reduced : undefined });
  if (raster.data.byteLength > LARGE_RASTER_BYTES) trimMemory();
  return { raster, original: { width, height }, working, preparation };
}

/** BT.601's Y, Cb and Cr. */
const MIXES = [
  { total: 1, green: 0.587, blue: 0.114 },
  { total: 0, green: -0.331264, blue: 0.5 },
  { total: 0, green: -0.418688, blue: -0.081312 },
];

/** The planes of the picture inside any plain borders, which then counts as the original. */
function trimmed(context: Context, planes: Matrix[], original: Size, preparation: Preparation) {
  const { patch } = preparation;
  const inner = withoutBorders(planes[0], 2 * patch);
  const scale = scaleWithin(inner, preparation.bounds);
  const [width, height] = [inner.width, inner.height].map((side) =>
    Math.max(Math.round(side * scale), patch),
  );
  const enlarged = (side: number) => Math.round((side * original.width) / planes[0].cols);
  return {
    size: { width, height },
    original: { width: enlarged(inner.width), height: enlarged(inner.height) },
    planes: planes.map((plane, index) =>
      scaled(context, cutOut(plane, inner), { width, height }, index),
    ),
  };
}

function scaled(context: Context, plane: Matrix, { width, height }: Size, index: number): Matrix {
  if (plane.cols === width && plane.rows === height) return plane;
  const out = context.matrix(`scaled plane ${index}`, height, width);
  context.backend.shrink(plane, out);
  return out;
}

/** The result is scratch memory. `range` is what its samples were divided by. */
export function workingImage(
  context: Context,
  { raster, maps, original, working: size, preparation }: DecodedImage,
): WorkingImage & { range?: SampleRange } {
  if (!raster) return { size, original, planes: [], maps };
  const range = rangeOf(raster, knownWhite(raster, preparation?.intensity));
  const hasColour = preparation?.needs === 'colour' && raster.channels >= 3;
  const planes = MIXES.slice(0, hasColour ? 3 : 1).map((mix, index) => {
    const plane = context.matrix(`plane ${index}`, raster.height, raster.width);
    context.backend.mixChannels(raster, { ...mix, ...range }, plane);
    return plane;
  });
  if (preparation?.trims) return { ...trimmed(context, planes, original, preparation), range };
  return {
    size,
    original,
    planes: planes.map((plane, index) => scaled(context, plane, size, index)),
    range,
  };
}

/** What takes lengths in the working image to the original's pixels. */
export const scaleToOriginal = ({ size, original }: Pick<WorkingImage, 'size' | 'original'>) => ({
  x: original.width / size.width,
  y: original.height / size.height,
});

// The working image: upright, in planes, and scaled down to the model's size.

import { trimMemory } from '../backend/load.js';
import { HyperfeaturesError } from '../base/errors.js';
import { type Matrix, range } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Strip } from '../runtime/strips.js';
import { openImage } from './decode.js';
import { checkValues, type FeatureMap, isFeatureMaps } from './feature-maps.js';
import { type Intensity, rangeWarning, stretch } from './intensity.js';
import type { ImageLimits } from './limits.js';
import type { ImageSource, OpenImage, Raster, Size } from './pixels.js';
import { type PlaneSource, planesOf } from './planes.js';
import { cutOut, type Rectangle, withoutBorders } from './trim.js';

export interface WorkingImage {
  size: Size;
  /** The size of the upright original. */
  original: Size;
  /**
   * Grey from 0 to 1, and then blue and red chroma if the model and the picture have colour. For a
   * multichannel model, each channel from 0 to 1.
   */
  planes: Matrix[];
  /** In place of planes: the caller's own descriptors. */
  maps?: FeatureMap[];
  /** If present, only this part of the image is described. */
  strip?: Strip;
  /** Whether it is flipped horizontally before it is described. */
  isMirrored?: boolean;
}

export interface Preparation {
  /** The maximum long side and short side. Images are never scaled up. */
  bounds: readonly [long: number, short: number];
  /** The side of a patch, and so the minimum side after scaling. */
  patch: number;
  /** What the streams read, if it is more than the grey plane. */
  needs?: 'colour' | 'maps';
  /** Whether plain borders are cut off first. */
  trims?: boolean;
  /** The calibration from training. Absent if that saw ordinary 8-bit pictures. */
  intensity?: Intensity;
}

/** Bounds that leave every image as it is. */
export const NATIVE_BOUNDS = [2 ** 31 - 1, 2 ** 31 - 1] as const;

/** What an image is scaled by to fit within some bounds. */
export const scaleWithin = ({ width, height }: Size, [long, short]: Preparation['bounds']) =>
  Math.min(1, long / Math.max(width, height), short / Math.min(width, height));

/**
 * For an image that would end up narrower than a patch: it fits the bounds' area, not their sides.
 */
function scaleOfNarrowImage(
  { width, height }: Size,
  { bounds: [long, short], patch }: Preparation,
) {
  const byArea = Math.sqrt((long * short) / (width * height));
  return Math.min(1, Math.max(byArea, patch / Math.min(width, height)));
}

export function workingSize(original: Size, preparation: Preparation): Size {
  const { width, height } = original;
  const { bounds, patch } = preparation;
  if (Math.min(width, height) < patch) {
    const message = `The image is ${width}x${height}, and a patch needs ${patch} pixels each way`;
    throw new HyperfeaturesError('IMAGE_TOO_SMALL', message);
  }
  const within = scaleWithin(original, bounds);
  const isTooThin = Math.round(Math.min(width, height) * within) < patch;
  const scale = isTooThin ? scaleOfNarrowImage(original, preparation) : within;
  return { width: Math.round(width * scale), height: Math.round(height * scale) };
}

/** An image that is decoded, and not yet scaled. */
interface DecodedImage {
  /** Absent if there are `maps`. */
  raster?: Raster;
  maps?: FeatureMap[];
  original: Size;
  working: Size;
  preparation?: Preparation;
  warning?: string;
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

/** A decoder is asked to downscale only if the image is this many times wider than is wanted. */
const MIN_DOWNSCALE = 1.5;

export async function readDownscaled(image: OpenImage, preparation: Preparation) {
  const { width, height, warning } = image;
  const working = workingSize(image, preparation);
  // A decoder saves most of its work on a large photo by downscaling it. It stops at twice the
  // working size, so that our own area averaging determines the result, whatever the format.
  const factor = preparation.trims ? 4 : 2; // Trimming may leave only half of the picture.
  const wanted = { width: factor * working.width, height: factor * working.height };
  const raster = await image.read({
    size: width > MIN_DOWNSCALE * wanted.width ? wanted : undefined,
  });
  if (raster.data.byteLength > LARGE_RASTER_BYTES) trimMemory();
  return { raster, original: { width, height }, working, preparation, warning };
}

export async function decodeImage(
  source: ImageSource,
  preparation: Preparation,
  limits: ImageLimits,
): Promise<DecodedImage> {
  if (preparation.needs === 'maps') return decodedMaps(source);
  return readDownscaled(await openImage(source, limits), preparation);
}

/** The planes of a raster, or of the `inner` part of it, at the given size. They are scratch memory. */
export function scaledPlanes(
  context: Context,
  source: PlaneSource,
  full: Size,
  size: Size,
  inner?: Rectangle,
): Matrix[] {
  return range(source.count).map((index) => {
    const out = context.matrix(`plane ${index}`, size.height, size.width);
    const isAsItIs = !inner && size.width === full.width && size.height === full.height;
    const plane = isAsItIs ? out : context.matrix('full plane', full.height, full.width);
    source.write(index, plane);
    if (!isAsItIs) context.backend.shrink(inner ? cutOut(plane, inner) : plane, out);
    return out;
  });
}

/** The picture inside any plain borders of the first plane, which then counts as the original. */
function trimmed(
  context: Context,
  source: PlaneSource,
  full: Size,
  original: Size,
  preparation: Preparation,
) {
  const { patch } = preparation;
  const first = context.matrix('full plane', full.height, full.width);
  source.write(0, first);
  const inner = withoutBorders(first, 2 * patch);
  const scale = scaleWithin(inner, preparation.bounds);
  const [width, height] = [inner.width, inner.height].map((side) =>
    Math.max(Math.round(side * scale), patch),
  );
  const enlarged = (side: number) => Math.round((side * original.width) / full.width);
  return {
    size: { width, height },
    original: { width: enlarged(inner.width), height: enlarged(inner.height) },
    planes: scaledPlanes(context, source, full, { width, height }, inner),
  };
}

/** The result is scratch memory. `warn` receives any warning about the image. */
export function workingImage(
  context: Context,
  { raster, maps, original, working: size, preparation, warning }: DecodedImage,
  warn?: (message: string) => void,
): WorkingImage {
  if (!raster) return { size, original, planes: [], maps };
  const { intensity, needs } = preparation ?? {};
  const source = planesOf(context, raster, {
    channels: intensity?.channels?.length,
    wantsChroma: needs === 'colour',
    camera: intensity,
  });
  const image = preparation?.trims
    ? trimmed(context, source, raster, original, preparation)
    : { size, original, planes: scaledPlanes(context, source, raster, size) };
  const concern =
    warn && (warning ?? rangeWarning(image.planes, source.samples, source.white, intensity));
  if (concern) warn(concern);
  intensity?.channels?.forEach((own, channel) => {
    stretch(image.planes[channel], own, intensity.white);
  });
  return image;
}

/** The factors that convert working-image lengths to the original's pixels. */
export const scaleToOriginal = ({ size, original }: Pick<WorkingImage, 'size' | 'original'>) => ({
  x: original.width / size.width,
  y: original.height / size.height,
});

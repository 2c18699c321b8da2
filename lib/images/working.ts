// The working image: upright, grey, and scaled down to the model's size.

import { HyperfeaturesError } from '../errors.js';
import type { Matrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { openImage } from './decode.js';
import type { ImageLimits } from './limits.js';
import { type ImageSource, type Raster, rangeOf, type Size } from './pixels.js';

export interface WorkingImage {
  /** From 0 to 1. */
  grey: Matrix;
  /** The size of the upright original. */
  original: Size;
}

export interface Preparation {
  /** The most that the long side and the short side may be. Images are never scaled up. */
  bounds: readonly [long: number, short: number];
  /** The least that either side may be, once scaled. */
  patch: number;
}

export function workingSize({ width, height }: Size, { bounds, patch }: Preparation): Size {
  const scale = Math.min(
    1,
    bounds[0] / Math.max(width, height),
    bounds[1] / Math.min(width, height),
  );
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
  raster: Raster;
  original: Size;
  working: Size;
}

export async function decodeImage(
  source: ImageSource,
  preparation: Preparation,
  limits: ImageLimits,
): Promise<DecodedImage> {
  const { width, height, read } = await openImage(source, limits);
  const working = workingSize({ width, height }, preparation);
  // A decoder skips most of the work on a large photo if it may reduce it. It stops at twice the
  // working size, so that our own area averaging shapes the result, whatever the format.
  const reduced = { width: 2 * working.width, height: 2 * working.height };
  const raster = await read({ size: width > 3 * working.width ? reduced : undefined });
  return { raster, original: { width, height }, working };
}

/** The result is scratch memory. */
export function workingImage(context: Context, image: DecodedImage): WorkingImage {
  const { raster, original, working } = image;
  const luma = context.matrix('luma', raster.height, raster.width);
  context.backend.luma(raster, rangeOf(raster), luma);
  if (working.width === raster.width && working.height === raster.height) {
    return { grey: luma, original };
  }
  const grey = context.matrix('working image', working.height, working.width);
  context.backend.shrink(luma, grey);
  return { grey, original };
}

/** What takes lengths in the working image to the original's pixels. */
export const scaleToOriginal = ({ grey, original }: WorkingImage) => ({
  x: original.width / grey.cols,
  y: original.height / grey.rows,
});

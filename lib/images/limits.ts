import { HyperfeaturesError } from '../base/errors.js';
import type { Size } from './pixels.js';

/** Past these, an image is refused before it is decoded. */
export interface ImageLimits {
  /** The most pixels in an image; four channels count as one. Default: 16,384 squared. */
  maxPixels: number;
  /** The most bytes in an image's file, or in a page of a stack. Default: 1 GiB. */
  maxFileBytes: number;
}

export const DEFAULT_LIMITS: ImageLimits = { maxPixels: 2 ** 28, maxFileBytes: 2 ** 30 };

/** Hyperspectral satellites have up to about 300. */
export const MAX_CHANNELS = 512;

/** `maxPixels` bounds memory and assumes RGBA, so pixels with more channels count for more. */
const CHANNELS_PER_PIXEL = 4;

export function checkPixels(image: Size & { channels?: number }, { maxPixels }: ImageLimits): void {
  const { width, height, channels = 1 } = image;
  if (channels > MAX_CHANNELS) {
    const message = `The image has ${channels} channels, over the limit of ${MAX_CHANNELS}`;
    throw new HyperfeaturesError('IMAGE_TOO_LARGE', message);
  }
  const weight = Math.max(channels / CHANNELS_PER_PIXEL, 1);
  if (width * height * weight <= maxPixels) return;
  const size = `${width}x${height}${weight > 1 ? ` in ${channels} channels` : ''}`;
  const message = `The image is ${size}, over the limit of ${maxPixels} pixels`;
  throw new HyperfeaturesError('IMAGE_TOO_LARGE', `${message} (maxPixels, --max-pixels)`);
}

export function checkBytes(bytes: number, { maxFileBytes }: ImageLimits): void {
  if (bytes <= maxFileBytes) return;
  const message = `The file has ${bytes} bytes, over the limit of ${maxFileBytes}`;
  throw new HyperfeaturesError('IMAGE_TOO_LARGE', `${message} (maxFileBytes, --max-file-bytes)`);
}

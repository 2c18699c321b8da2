import { HyperfeaturesError } from '../errors.js';
import type { Size } from './pixels.js';

/** Past these, an image is refused before it is decoded. */
export interface ImageLimits {
  /** The most pixels in an image. Default: 268,435,456, which is 16,384 squared. */
  maxPixels: number;
  /** The most bytes in an image's file. Default: 1 GiB. */
  maxFileBytes: number;
}

export const DEFAULT_LIMITS: ImageLimits = { maxPixels: 2 ** 28, maxFileBytes: 2 ** 30 };

export function checkPixels({ width, height }: Size, { maxPixels }: ImageLimits): void {
  if (width * height <= maxPixels) return;
  const message = `The image is ${width}x${height}, over the limit of ${maxPixels} pixels`;
  throw new HyperfeaturesError('IMAGE_TOO_LARGE', `${message} (maxPixels, --max-pixels)`);
}

export function checkBytes(bytes: number, { maxFileBytes }: ImageLimits): void {
  if (bytes <= maxFileBytes) return;
  const message = `The file has ${bytes} bytes, over the limit of ${maxFileBytes}`;
  throw new HyperfeaturesError('IMAGE_TOO_LARGE', `${message} (maxFileBytes, --max-file-bytes)`);
}

import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { move } from '../runtime/operation.js';
import type { FeatureMaps } from './feature-maps.js';

/** Decoded pixels, row after row. A canvas's `ImageData` is one. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray | Uint16Array | Float32Array;
  width: number;
  height: number;
  /** Grey (1), RGB (3), or any number of other channels. Default: what fits the length of `data`. */
  channels?: number;
  /**
   * Whether the last channel is alpha. Default: the last of two or four is, unless the model has
   * that many channels. Training takes it for alpha only in 8-bit pixels.
   */
  alpha?: boolean;
}

/** An image that is stored inside another file, such as a tar. */
export interface FilePart {
  file: string;
  start: number;
  size: number;
  /** Why it cannot be read, if that is known already. */
  problem?: string;
}

export const isFilePart = (image: unknown): image is FilePart =>
  typeof (image as FilePart | undefined)?.file === 'string';

/** A page of a TIFF that has no path of its own. Pages count from 1. */
export interface Page {
  stack: Uint8Array | FilePart;
  page: number;
}

export const isPage = (image: unknown): image is Page =>
  typeof image === 'object' && image !== null && 'stack' in image;

/** An image: its path or file URL, the bytes of its file, its pixels, or its own descriptors. */
export type ImageInput = string | URL | Uint8Array | Pixels | FilePart | Page | FeatureMaps;

export interface Size {
  width: number;
  height: number;
}

export interface Raster extends Samples, Size {
  /** Whether the last channel is alpha. Only a caller's pixels may leave that open. */
  alpha?: boolean;
  /** False if the first three channels are not red, green and blue. */
  isRgb?: boolean;
  /** The largest sample that the file could hold, where `data` could hold a larger one. */
  ceiling?: number;
}

/** An image whose header has been read. Its size is the upright one, after EXIF orientation. */
export interface OpenImage extends Size {
  /** Whether it is an ordinary picture: grey or in colour, of at most 8 bits. */
  isOrdinary: boolean;
  /** That of its file, such as 'jpeg'. */
  format?: string;
  /** Whether it is the first of several frames. */
  isAnimated?: boolean;
  /** What the user should know of how it is read. */
  warning?: string;
  read(options?: ReadOptions): Promise<Raster>;
}

export interface ReadOptions {
  /** A hint: a decoder that can downscale cheaply returns the image at this size. */
  size?: Size;
  /** The stored values, with no colour management and no filling of missing pixels: for masks. */
  isExact?: boolean;
  /** Whether speed matters most: a colour profile may be ignored, and `size` is only a minimum. */
  isDraft?: boolean;
}

/** Which of a TIFF's directories to read, counted from 0, and whether its data is JPEG. */
export interface TiffPart {
  page?: number;
  holdsJpeg?: boolean;
}

export type Opener = (bytes: Buffer, part?: TiffPart) => Promise<OpenImage>;

/** An image in the form that is sent to a worker. */
export type ImageSource = string | Uint8Array | Raster | FilePart | Page | FeatureMaps;

const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) > 0;

/** Checks a caller's pixels. The result shares their memory. */
export function rasterOf(pixels: Pixels, alternatives = ''): Raster {
  const { data, width, height, alpha } = pixels ?? {};
  const samples = types.isUint8ClampedArray(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.length)
    : data;
  if (
    !(types.isUint8Array(samples) || types.isUint16Array(samples) || types.isFloat32Array(samples))
  ) {
    const expected = `${alternatives}{ data, width, height } with Uint8, Uint16 or Float32 data`;
    throw invalid('the image', expected, pixels, 'INVALID_DATA');
  }
  if (!isCount(width) || !isCount(height)) {
    throw invalid('width and height', 'positive integers', { width, height }, 'INVALID_DATA');
  }
  const channels = pixels.channels ?? data.length / (width * height);
  if (!isCount(channels) || data.length !== width * height * channels) {
    const expected = `${width} x ${height} x ${pixels.channels ?? 'a number of'} channels`;
    throw invalid('the length of data', expected, data.length, 'INVALID_DATA');
  }
  if (![undefined, false, channels > 1].includes(alpha)) {
    throw invalid('alpha', channels > 1 ? 'true or false' : 'false', alpha, 'INVALID_DATA');
  }
  // Pixels do not say what their channels are, and only three are taken for colours.
  const isRgb = channels - Number(alpha ?? channels === 4) === 3;
  return { data: samples, width, height, channels, alpha, isRgb };
}

/** In a file NaN marks a missing pixel. In a caller's pixels it is more likely a mistake. */
export function checkFinite(raster: Raster): Raster {
  const { data, width, channels } = raster;
  for (let at = types.isFloat32Array(data) ? 0 : data.length; at < data.length; at++) {
    if (Number.isFinite(data[at])) continue;
    const pixel = Math.floor(at / channels);
    const place = `x ${pixel % width}, y ${Math.floor(pixel / width)}`;
    throw new HyperfeaturesError('INVALID_DATA', `The pixel at ${place} is NaN or infinite`);
  }
  return raster;
}

/** A copy that can move to a worker. (A Buffer's own slice() would be a view.) */
export function movableCopy<T extends Samples['data']>(data: T): T {
  if (data.length === 0) return new Uint8Array() as T; // It may be detached.
  return move((types.isUint8Array(data) ? new Uint8Array(data) : data.slice()) as T);
}

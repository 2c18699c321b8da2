import { types } from 'node:util';
import type { Samples } from '../backend/backend.js';
import { invalid } from '../errors.js';
import { move } from '../runtime/task.js';
import type { FeatureMaps } from './feature-maps.js';

/** Decoded pixels, row after row. A canvas's `ImageData` is one. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray | Uint16Array | Float32Array;
  width: number;
  height: number;
  /** Grey (1), grey and alpha (2), RGB (3) or RGBA (4). Default: what fits the length of `data`. */
  channels?: number;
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

/** An image: its path or file URL, the bytes of its file, its pixels, or its own descriptors. */
export type ImageInput = string | URL | Uint8Array | Pixels | FilePart | FeatureMaps;

export interface Size {
  width: number;
  height: number;
}

export interface Raster extends Samples, Size {}

/** An image in the form that is sent to a worker. */
export type ImageSource = string | Uint8Array | Raster | FilePart | FeatureMaps;

const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) > 0;

/** Checks a caller's pixels. The result shares their memory. */
export function rasterOf(pixels: Pixels, alternatives = ''): Raster {
  const { data, width, height } = pixels ?? {};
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
  if (!isCount(channels) || channels > 4 || data.length !== width * height * channels) {
    const expected = `${width} x ${height} x ${pixels.channels ?? '1 to 4'} channels`;
    throw invalid('the length of data', expected, data.length, 'INVALID_DATA');
  }
  return { data: samples, width, height, channels };
}

/** A copy that can move to a worker. (A Buffer's own slice() would be a view.) */
export function movableCopy<T extends Samples['data']>(data: T): T {
  if (data.length === 0) return new Uint8Array() as T; // It may be detached.
  return move((types.isUint8Array(data) ? new Uint8Array(data) : data.slice()) as T);
}

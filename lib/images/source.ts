import { fileURLToPath } from 'node:url';
import { types } from 'node:util';
import { coded, invalid } from '../base/errors.js';
import { copyOfMaps, isFeatureMaps } from './feature-maps.js';
import { checkBytes, checkPixels, type ImageLimits } from './limits.js';
import {
  type FilePart,
  type ImageInput,
  type ImageSource,
  isFilePart,
  isPage,
  movableCopy,
  type Page,
  rasterOf,
} from './pixels.js';

export function pathOf(file: string | URL): string {
  try {
    return typeof file === 'string' ? file : fileURLToPath(file);
  } catch (error) {
    throw coded('INVALID_DATA', `${file} is not a local file`, error);
  }
}

export function checkedPath(name: string, file: unknown): string {
  if (typeof file === 'string' || file instanceof URL) return pathOf(file);
  throw invalid(name, 'a path', file);
}

const partOf = ({ file, start, size, problem }: FilePart) => ({ file, start, size, problem });

/** Listing puts a stack's bytes in shared memory, so that each page need not copy them all. */
function pageOf({ stack, page }: Page): Page {
  if (!Number.isInteger(page) || !(isFilePart(stack) || types.isUint8Array(stack))) {
    throw invalid('a page', '{ stack, page }: bytes and a number', { stack, page }, 'INVALID_DATA');
  }
  if (isFilePart(stack)) return { stack: partOf(stack), page };
  return { stack: types.isSharedArrayBuffer(stack.buffer) ? stack : movableCopy(stack), page };
}

/** Checks an image and copies its memory, so that the caller is free to reuse that at once. */
export function sourceOf(image: ImageInput, limits: ImageLimits): ImageSource {
  if (typeof image === 'string' || image instanceof URL) return pathOf(image);
  if (types.isUint8Array(image)) {
    checkBytes(image.length, limits);
    return movableCopy(image);
  }
  if (isFeatureMaps(image)) return copyOfMaps(image);
  if (isFilePart(image)) return partOf(image);
  if (isPage(image)) return pageOf(image);
  const raster = rasterOf(image, 'a path, a Buffer, or ');
  checkPixels(raster, limits);
  return { ...raster, data: movableCopy(raster.data) };
}

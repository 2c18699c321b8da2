// Opens an image of any kind. A file's content decides its format; its name does not.

import { coded, HyperfeaturesError } from '../base/errors.js';
import { failThread } from '../runtime/thread.js';
import { isFeatureMaps } from './feature-maps.js';
import { type ImageFile, openFile, readWhole } from './file.js';
import {
  extensionOf,
  type Format,
  formatOf,
  hasUnreadableExtension,
  SIGNATURE_BYTES,
} from './formats.js';
import { checkBytes, checkPixels, type ImageLimits } from './limits.js';
import { splitPage } from './names.js';
import {
  checkFinite,
  type FilePart,
  type ImageSource,
  isFilePart,
  isPage,
  type Opener,
  type OpenImage,
  type Page,
} from './pixels.js';

/** Loads a module on first use and caches it, because import() resolves it again on every call. */
function lazily<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loaded: Promise<Module> | undefined;
  return () => {
    loaded ??= load().catch(failThread);
    return loaded;
  };
}

const bmp = lazily(() => import('./bmp.js'));
const netpbm = lazily(() => import('./netpbm.js'));
const jpeg = lazily(() => import('./jpeg.js'));
const sharp = lazily(() => import('./sharp.js'));
const tiff = lazily(() => import('./tiff/open.js'));

const openWithSharp: Opener = async (...file) => (await sharp()).openWithSharp(...file);

const OPENERS: Partial<Record<Format, Opener>> = {
  bmp: async (bytes) => (await bmp()).openBmp(bytes),
  netpbm: async (bytes) => (await netpbm()).openNetpbm(bytes),
  jpeg: async (bytes) => (await jpeg()).openJpeg(bytes, openWithSharp),
};

function unknownFormat(name: string): HyperfeaturesError {
  const cause = hasUnreadableExtension(name)
    ? `The .${extensionOf(name)} format cannot be read`
    : 'The content is not an image that can be read';
  const formats = 'JPEG, PNG, WebP, AVIF, GIF, TIFF, BMP or Netpbm';
  return new HyperfeaturesError('IMAGE_UNSUPPORTED', `${cause}: expected ${formats}`);
}

function corrupt(error: unknown): never {
  throw coded('IMAGE_CORRUPT', 'The image is damaged', error);
}

async function openContent(file: ImageFile, name: string, limits: ImageLimits, page?: number) {
  if (file.size === 0) throw new HyperfeaturesError('IMAGE_CORRUPT', 'The file is empty');
  const format = formatOf(file.read(0, SIGNATURE_BYTES));
  // Most cameras' raw files are TIFFs, whose first image is only a thumbnail.
  if (format === 'tiff' && !hasUnreadableExtension(name)) {
    return { ...(await (await tiff()).openTiff(file, page, limits, openWithSharp)), format };
  }
  checkBytes(file.size, limits);
  if (!format || format === 'tiff') throw unknownFormat(name);
  if (page !== undefined && page !== 1) {
    throw new HyperfeaturesError('IMAGE_UNREADABLE', 'Only a TIFF has pages');
  }
  return { ...(await (OPENERS[format] ?? openWithSharp)(readWhole(file, limits))), format };
}

async function openEncoded(
  source: string | FilePart | Uint8Array,
  limits: ImageLimits,
  page?: number,
): Promise<OpenImage> {
  const name = typeof source === 'string' ? source : '';
  const image = await openContent(openFile(source), name, limits, page).catch(corrupt);
  checkPixels(image, limits);
  return { ...image, read: (options) => image.read(options).catch(corrupt) };
}

/** The file that holds an image and, if the image is one of its pages, which. */
export function stackOf(source: ImageSource): { stack: Exclude<ImageSource, Page>; page?: number } {
  if (typeof source !== 'string') return isPage(source) ? source : { stack: source };
  const { file, page } = splitPage(source);
  return { stack: file, page };
}

export async function openImage(image: ImageSource, limits: ImageLimits): Promise<OpenImage> {
  const { stack: source, page } = stackOf(image);
  if (typeof source === 'string' || isFilePart(source) || ArrayBuffer.isView(source)) {
    return openEncoded(source, limits, page);
  }
  if (isFeatureMaps(source)) {
    const message = "Feature maps need a model with the descriptor 'own'";
    throw new HyperfeaturesError('INVALID_DATA', message);
  }
  checkPixels(source, limits);
  const { width, height } = source;
  return { width, height, isOrdinary: false, read: async () => checkFinite(source) };
}

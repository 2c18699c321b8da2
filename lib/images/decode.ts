// Opens an image of any kind. A file's content decides its format; its name does not.

import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { coded, HyperfeaturesError, messageOf } from '../errors.js';
import { isFeatureMaps } from './feature-maps.js';
import { extensionOf, type Format, formatOf, hasUnreadableExtension } from './formats.js';
import { checkBytes, checkPixels, type ImageLimits } from './limits.js';
import { type FilePart, type ImageSource, isFilePart, type Raster, type Size } from './pixels.js';

/** An image whose header has been read. Its size is the upright one, after EXIF orientation. */
export interface OpenImage extends Size {
  read(options?: ReadOptions): Promise<Raster>;
}

export interface ReadOptions {
  /** A decoder that can do so cheaply reduces the image to this on the way. */
  size?: Size;
  /** The stored values, with no colour management: for masks. */
  isExact?: boolean;
}

/** Reads on this thread, which is a worker's, and leaves libuv's few threads to the host. */
export function readImageFile(source: string | FilePart, limits: ImageLimits): Buffer {
  const {
    file,
    start = 0,
    size,
    problem,
  }: Partial<FilePart> & { file: string } = isFilePart(source) ? source : { file: source };
  if (problem) throw new HyperfeaturesError('IMAGE_CORRUPT', problem);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK); // A pipe would block.
    const status = fstatSync(descriptor);
    if (!status.isFile()) throw new Error('it is not a regular file');
    checkBytes(size ?? status.size, limits);
    const bytes = Buffer.allocUnsafe(size ?? status.size);
    let length = 0;
    for (let more = 1; more > 0 && length < bytes.length; length += more) {
      more = readSync(descriptor, bytes, length, bytes.length - length, start + length);
    }
    return bytes.subarray(0, length);
  } catch (error) {
    if (error instanceof HyperfeaturesError) throw error;
    // The system's message ends with the call and the path, which the caller knows.
    const cause = messageOf(error).replace(/, \w+( '.*')?$/s, '');
    throw new HyperfeaturesError('IMAGE_UNREADABLE', `The file cannot be read: ${cause}`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Loads a module when it is first needed, and only once: import() looks it up every time. */
function lazily<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loaded: Promise<Module> | undefined;
  return () => {
    loaded ??= load();
    return loaded;
  };
}

const bmp = lazily(() => import('./bmp.js'));
const netpbm = lazily(() => import('./netpbm.js'));
const jpeg = lazily(() => import('./jpeg.js'));
const sharp = lazily(() => import('./sharp.js'));

type Opener = (bytes: Buffer) => Promise<OpenImage>;

const openWithSharp: Opener = async (bytes) => (await sharp()).openWithSharp(bytes);

const OPENERS: Partial<Record<Format, Opener>> = {
  bmp: async (bytes) => (await bmp()).openBmp(bytes),
  netpbm: async (bytes) => (await netpbm()).openNetpbm(bytes),
  jpeg: async (bytes) => (await jpeg()).openJpeg(bytes, openWithSharp),
};

function unsupported(name: string): HyperfeaturesError {
  const cause = hasUnreadableExtension(name)
    ? `The .${extensionOf(name)} format cannot be read`
    : 'The content is not an image that can be read';
  const formats = 'JPEG, PNG, WebP, AVIF, GIF, TIFF, BMP or Netpbm';
  return new HyperfeaturesError('IMAGE_UNSUPPORTED', `${cause}: expected ${formats}`);
}

function corrupt(error: unknown): never {
  throw coded('IMAGE_CORRUPT', 'The image is damaged', error);
}

async function openFile(bytes: Buffer, name: string): Promise<OpenImage> {
  if (bytes.length === 0) throw new HyperfeaturesError('IMAGE_CORRUPT', 'The file is empty');
  const format = formatOf(bytes);
  // Most cameras' raw files are TIFFs, whose first image is only a thumbnail.
  if (!format || (format === 'tiff' && hasUnreadableExtension(name))) throw unsupported(name);
  try {
    const image = await (OPENERS[format] ?? openWithSharp)(bytes);
    return { ...image, read: (options) => image.read(options).catch(corrupt) };
  } catch (error) {
    return corrupt(error);
  }
}

export async function openImage(source: ImageSource, limits: ImageLimits): Promise<OpenImage> {
  let image: OpenImage;
  if (typeof source === 'string' || isFilePart(source)) {
    image = await openFile(readImageFile(source, limits), isFilePart(source) ? '' : source);
  } else if (ArrayBuffer.isView(source)) {
    checkBytes(source.length, limits);
    image = await openFile(Buffer.from(source.buffer, source.byteOffset, source.length), '');
  } else if (isFeatureMaps(source)) {
    throw new HyperfeaturesError(
      'INVALID_DATA',
      "Feature maps need a model with the descriptor 'own'",
    );
  } else {
    image = { width: source.width, height: source.height, read: async () => source };
  }
  checkPixels(image, limits);
  return image;
}

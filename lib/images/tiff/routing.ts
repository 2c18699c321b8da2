// Chooses the decoder for a page. Ours returns any samples exactly as stored. sharp converts colour
// spaces, has the image codecs and downscales while it decodes, but it misreads anything other than
// a plain grey or colour picture.

import type { GeoTIFFImage } from 'geotiff';
import type { ReadOptions } from '../pixels.js';
import { type ChannelLayout, PHOTOMETRIC } from './channels.js';
import { COMPRESSION, compressionOf, decompressorOf } from './compressions.js';
import { type SampleType, unsupported } from './samples.js';

export const JPEG = 7;
const OLD_JPEG = 6;

/** Fax codes, old and new JPEG, and WebP. */
const PICTURE_CODECS = [2, 3, 4, OLD_JPEG, JPEG, 50001];

/**
 * libtiff decodes these so much faster that sharp is worth its overhead on all but small images.
 */
const SLOW_CODECS = [COMPRESSION.lzw, COMPRESSION.packBits];
const SMALL_IMAGE_PIXELS = 128 * 128;

/** The embedded ICC profile. */
const PROFILE_TAG = 34675;

interface PageFormat {
  images: GeoTIFFImage[];
  layout: ChannelLayout;
  type: SampleType;
  /** NaN if the file has no such marker. */
  noData: number;
  /** Whether the file has one page. sharp needs the whole file, however many it has. */
  isAlone: boolean;
}

/** Whether only sharp could read the page. It refuses one that sharp would misread. */
export function needsSharp({ images, layout, type }: PageFormat): boolean {
  const [first] = images;
  const { photometric, needsConversion, isGreyOrRgb } = layout;
  const compression = compressionOf(first);
  if (decompressorOf(first) && !needsConversion) return false;
  if (!decompressorOf(first) && !PICTURE_CODECS.includes(compression)) {
    throw unsupported(`compression ${compression}`);
  }
  const isJpeg = compression === JPEG || compression === OLD_JPEG;
  const isRight =
    images.length === 1 &&
    (isGreyOrRgb || needsConversion) &&
    Object.values(PHOTOMETRIC).includes(photometric) &&
    type.Samples !== Float32Array &&
    (isJpeg ? type.bits === 8 : photometric !== PHOTOMETRIC.yCbCr) &&
    compression !== COMPRESSION.zstd;
  if (isRight) return true;
  const space = Object.entries(PHOTOMETRIC).find(([, code]) => code === photometric)?.[0];
  const samples = `${layout.channels} channels of ${type.bits} bits`;
  throw unsupported(
    `${samples}, the colour space ${space ?? photometric} and compression ${compression}`,
  );
}

/** For a page that both can read: whether sharp should, for its colour management or its speed. */
export function prefersSharp(format: PageFormat, { size, isExact }: ReadOptions): boolean {
  const { images, layout, type, noData, isAlone } = format;
  const [first] = images;
  const compression = compressionOf(first);
  const isFloat32 = type.bits === 32 && type.ceiling === Number.POSITIVE_INFINITY;
  const isDeep = type.ceiling === 65535 || isFloat32;
  const isPlain = layout.isGreyOrRgb && (type.ceiling === 255 || (isDeep && layout.alphaAt < 0));
  if (!isPlain || !Number.isNaN(noData) || compression === COMPRESSION.zstd) return false;
  if (first.fileDirectory.hasTag(PROFILE_TAG) && !isExact && !isFloat32) return true;
  const isSlow =
    SLOW_CODECS.includes(compression) && first.getWidth() * first.getHeight() > SMALL_IMAGE_PIXELS;
  return isAlone && (size !== undefined || isSlow);
}

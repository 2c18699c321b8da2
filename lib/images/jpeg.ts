// JPEGs have two decoders. Both wrap libjpeg, and both fail on its first warning. libjpeg-turbo
// has less overhead, and so is faster on small files. sharp applies orientations and ICC
// profiles, downscales while it decodes, and says what is wrong with a damaged file.

import { HyperfeaturesError } from '../base/errors.js';
import { type JpegHeader, readJpegHeader } from './jpeg-header.js';
import type { Opener, OpenImage, Raster } from './pixels.js';
import { turbo } from './turbo.js';

/**
 * From this downscaling factor on, sharp is faster, because it lets libjpeg skip the finest detail.
 */
const MIN_DOWNSCALE = 3;

const END_MARKER = Buffer.of(0xff, 0xd9);
/** Arbitrary scan data, without the byte FF that would start a marker. */
const MORE_DATA = Buffer.alloc(64, 0xa5);

/**
 * Returns undefined to leave the file to sharp. sharp can tell harmless padding from damage, except
 * in the last rows, which are therefore checked here.
 */
function decodeWithTurbo(header: JpegHeader): Raster | undefined {
  const { file, width, height, channels, dataStart } = header;
  if (!turbo) return undefined;
  const blank = () => ({ data: Buffer.alloc(width * height * channels), width, height, channels });
  const raster = blank();
  if (turbo(file, raster)) return raster;
  // If appending data changes the picture, the scan was truncated.
  const end = file.indexOf(END_MARKER, dataStart);
  if (end < 0) return undefined;
  const longer = Buffer.concat([file.subarray(0, end), MORE_DATA, END_MARKER]);
  const again = blank();
  turbo(longer, again);
  if (raster.data.equals(again.data)) return undefined;
  throw new Error('its data ends before its pixels do');
}

export async function openJpeg(bytes: Buffer, openWithSharp: Opener): Promise<OpenImage> {
  const header = readJpegHeader(bytes);
  const { file, width, height, channels, isUpright, hasProfile } = header;
  if (!header.isUsualProcess) {
    const message = 'A JPEG that is lossless, hierarchical or of more than 8 bits cannot be read';
    throw new HyperfeaturesError('IMAGE_UNSUPPORTED', message);
  }
  const isPlain =
    isUpright && !hasProfile && (channels === 1 || channels === 3) && width * height > 0;
  if (!isPlain) return openWithSharp(file);
  return {
    width,
    height,
    isOrdinary: true,
    async read(options) {
      const isPhoto = options?.size && width >= MIN_DOWNSCALE * options.size.width;
      const isQuick = !isPhoto && !options?.isExact; // libjpeg-turbo's fast inverse DCT is approximate.
      return (isQuick && decodeWithTurbo(header)) || (await openWithSharp(file)).read(options);
    },
  };
}

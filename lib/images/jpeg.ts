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

/** What libjpeg-turbo can divide the sides by as it decodes, with SIMD code or next to no work. */
const REDUCTIONS = [8, 4, 2];

const END_MARKER = Buffer.of(0xff, 0xd9);
/** Arbitrary scan data, without the byte FF that would start a marker. */
const MORE_DATA = Buffer.alloc(64, 0xa5);

/**
 * Returns undefined to leave the file to sharp. sharp can tell harmless padding from damage, except
 * in the last rows, which are therefore checked here.
 */
function decodeWithTurbo(header: JpegHeader, reduction = 1): Raster | undefined {
  const { file, channels, dataStart } = header;
  if (!turbo) return undefined;
  const [width, height] = [header.width, header.height].map((side) => Math.ceil(side / reduction));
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
  const isPlain = isUpright && (channels === 1 || channels === 3) && width * height > 0;
  if (!isPlain) return openWithSharp(file);
  return {
    width,
    height,
    isOrdinary: true,
    async read(options = {}) {
      const { size = header, isExact, isDraft } = options;
      const isPhoto = width >= MIN_DOWNSCALE * size.width;
      // libjpeg-turbo's fast inverse DCT is approximate.
      const isQuick = isDraft || !(isPhoto || hasProfile || isExact);
      const fits = (by: number) => width >= by * size.width && height >= by * size.height;
      const raster = isQuick && decodeWithTurbo(header, isDraft ? REDUCTIONS.find(fits) : 1);
      return raster || (await openWithSharp(file)).read(options);
    },
  };
}

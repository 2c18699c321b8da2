// JPEGs have two decoders. Both wrap libjpeg, and both fail on its first warning. The libjpeg-turbo
// binding has less overhead, and so is faster on small files. sharp applies orientations and ICC
// profiles, downscales while it decodes, and says what is wrong with a damaged file.

import { createRequire } from 'node:module';
import { HyperfeaturesError } from '../base/errors.js';
import { delayingExit } from '../runtime/exit.js';
import { type JpegHeader, readJpegHeader } from './jpeg-header.js';
import type { Opener, OpenImage, Raster } from './pixels.js';

/**
 * From this downscaling factor on, sharp is faster, because it lets libjpeg skip the finest detail.
 */
const MIN_DOWNSCALE = 3;

/** The binding counts an image's bytes in a signed 32-bit integer. */
const MAX_SAMPLES = 2 ** 31 - 1;

const END_MARKER = Buffer.of(0xff, 0xd9);
/** Arbitrary scan data, without the byte FF that would start a marker. */
const MORE_DATA = Buffer.alloc(64, 0xa5);

function loadTurbo(): typeof import('@julusian/jpeg-turbo') | undefined {
  try {
    return createRequire(import.meta.url)('@julusian/jpeg-turbo');
  } catch {
    return undefined; // It is optional, and has no binary for some platforms.
  }
}

const turbo = loadTurbo();

export const hasTurbo = turbo !== undefined;

type Turbo = NonNullable<typeof turbo>;

/**
 * After a warning libjpeg still decodes to the end. The binding then throws, without the warning's
 * text.
 */
function decompress(library: Turbo, { width, height, channels }: JpegHeader, file: Buffer) {
  const data = Buffer.alloc(width * height * channels);
  const format = channels === 1 ? library.FORMAT_GRAY : library.FORMAT_RGB;
  try {
    delayingExit(() => library.decompressSync(file, data, { format }));
    return { data, isClean: true };
  } catch {
    return { data, isClean: false };
  }
}

/**
 * Returns undefined to leave the file to sharp. sharp can tell harmless padding from damage, except
 * in the last rows, which are therefore checked here.
 */
function decodeWithTurbo(header: JpegHeader): Raster | undefined {
  const { file, width, height, channels, dataStart } = header;
  if (!turbo || width * height * channels > MAX_SAMPLES) return undefined;
  const { data, isClean } = decompress(turbo, header, file);
  if (isClean) return { data, width, height, channels };
  // If appending data changes the picture, the scan was truncated.
  const end = file.indexOf(END_MARKER, dataStart);
  const longer = Buffer.concat([file.subarray(0, end), MORE_DATA, END_MARKER]);
  if (end < 0 || data.equals(decompress(turbo, header, longer).data)) return undefined;
  throw new Error('its data ends before its pixels do');
}

export async function openJpeg(bytes: Buffer, openWithSharp: Opener): Promise<OpenImage> {
  const header = readJpegHeader(bytes);
  const { file, width, height, channels, isUpright, hasProfile } = header;
  if (!header.isUsualProcess) {
    const message = 'A JPEG that is lossless, hierarchical or of more than 8 bits cannot be read';
    throw new HyperfeaturesError('IMAGE_UNSUPPORTED', message);
  }
  if (!isUpright || hasProfile || channels > 3) return openWithSharp(file);
  return {
    width,
    height,
    isOrdinary: true,
    async read(options) {
      const isPhoto = options?.size && width >= MIN_DOWNSCALE * options.size.width;
      const isQuick = !isPhoto && !options?.isExact; // The binding's inverse DCT is approximate.
      return (isQuick && decodeWithTurbo(header)) || (await openWithSharp(file)).read(options);
    },
  };
}

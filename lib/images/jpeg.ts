// JPEGs. Both decoders are libjpeg, and both stop at its first warning. libjpeg-turbo's binding
// decodes a small file before sharp has set up its pipeline; sharp applies orientations and
// profiles, reduces a photo as it decodes, and says what is wrong with a damaged file.

import { createRequire } from 'node:module';
import { HyperfeaturesError } from '../errors.js';
import type { Opener, OpenImage } from './decode.js';
import { type JpegHeader, readJpegHeader } from './jpeg-header.js';
import type { Raster } from './pixels.js';

/** From this ratio on sharp is the faster, as it lets libjpeg skip the finest detail. */
const MIN_REDUCTION = 3;

/** The binding counts an image's bytes in a signed 32-bit integer. */
const MAX_SAMPLES = 2 ** 31 - 1;

function loadTurbo(): typeof import('@julusian/jpeg-turbo') | undefined {
  try {
    return createRequire(import.meta.url)('@julusian/jpeg-turbo');
  } catch {
    return undefined; // It is optional, and has no binary for some platforms.
  }
}

const turbo = loadTurbo();

export const hasTurbo = turbo !== undefined;

/** Undefined if libjpeg has any complaint, whose text the binding loses. */
function decodeWithTurbo({ file, width, height, channels }: JpegHeader): Raster | undefined {
  if (!turbo || width * height * channels > MAX_SAMPLES) return undefined;
  const data = Buffer.allocUnsafe(width * height * channels);
  try {
    const format = channels === 1 ? turbo.FORMAT_GRAY : turbo.FORMAT_RGB;
    turbo.decompressSync(file, data, { format });
    return { data, width, height, channels };
  } catch {
    return undefined;
  }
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
      const isPhoto = options?.size && width >= MIN_REDUCTION * options.size.width;
      return (!isPhoto && decodeWithTurbo(header)) || (await openWithSharp(file)).read(options);
    },
  };
}

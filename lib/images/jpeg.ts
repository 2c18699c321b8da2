// JPEGs. Both decoders are libjpeg, and both fail on its first warning. libjpeg-turbo's binding
// decodes a small file before sharp has set up its pipeline; sharp applies orientations and
// profiles, reduces a photo as it decodes, and says what is wrong with a damaged file.

import { createRequire } from 'node:module';
import { HyperfeaturesError } from '../base/errors.js';
import { type JpegHeader, readJpegHeader } from './jpeg-header.js';
import type { Opener, OpenImage, Raster } from './pixels.js';

/** From this ratio on sharp is the faster, as it lets libjpeg skip the finest detail. */
const MIN_REDUCTION = 3;

/** The binding counts an image's bytes in a signed 32-bit integer. */
const MAX_SAMPLES = 2 ** 31 - 1;

const END_MARKER = Buffer.of(0xff, 0xd9);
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

/** libjpeg decodes to the end after a warning. The binding then throws, and loses its text. */
function decompress(library: Turbo, { width, height, channels }: JpegHeader, file: Buffer) {
  const data = Buffer.alloc(width * height * channels);
  const format = channels === 1 ? library.FORMAT_GRAY : library.FORMAT_RGB;
  try {
    library.decompressSync(file, data, { format });
    return { data, isClean: true };
  } catch {
    return { data, isClean: false };
  }
}

/** Undefined leaves the file to sharp, which tells padding from damage in all but the last rows. */
function decodeWithTurbo(header: JpegHeader): Raster | undefined {
  const { file, width, height, channels, dataStart } = header;
  if (!turbo || width * height * channels > MAX_SAMPLES) return undefined;
  const { data, isClean } = decompress(turbo, header, file);
  if (isClean) return { data, width, height, channels };
  // If more data would change the picture, there is too little.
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
      const isPhoto = options?.size && width >= MIN_REDUCTION * options.size.width;
      const isQuick = !isPhoto && !options?.isExact; // The binding's transform is approximate.
      return (isQuick && decodeWithTurbo(header)) || (await openWithSharp(file)).read(options);
    },
  };
}

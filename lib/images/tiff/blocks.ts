// Decodes the strips or tiles of one directory to numbers.

import { inflateSync } from 'node:zlib';
import { type GeoTIFFImage, getDecoder } from 'geotiff';
import { HyperfeaturesError } from '../../errors.js';
import { decodeLzw } from './lzw.js';

const [UNSIGNED, SIGNED, FLOAT] = [1, 2, 3];
const [HORIZONTAL, FLOATING_POINT] = [2, 3];

export type Numbers = ArrayLike<number> & { subarray(start: number, end: number): Numbers };

function fromHalf(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const size = exponent > 0 ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  return exponent === 31 ? Number.NaN : bits >> 15 ? -size : size;
}

let halves: Float32Array | undefined;

function fromHalves(buffer: ArrayBuffer): Float32Array {
  halves ??= new Float32Array(2 ** 16).map((_, bits) => fromHalf(bits));
  const table = halves;
  return new Float32Array(new Uint16Array(buffer)).map((bits) => table[bits]);
}

/** The numbers in little-endian bytes, by the samples' format and their size in bits. */
const VIEWS: Record<number, Record<number, (buffer: ArrayBuffer) => Numbers>> = {
  [UNSIGNED]: {
    8: (buffer) => new Uint8Array(buffer),
    16: (buffer) => new Uint16Array(buffer),
    32: (buffer) => new Uint32Array(buffer),
    64: (buffer) => Float64Array.from(new BigUint64Array(buffer), Number),
  },
  [SIGNED]: {
    8: (buffer) => new Int8Array(buffer),
    16: (buffer) => new Int16Array(buffer),
    32: (buffer) => new Int32Array(buffer),
    64: (buffer) => Float64Array.from(new BigInt64Array(buffer), Number),
  },
  [FLOAT]: {
    16: fromHalves,
    32: (buffer) => new Float32Array(buffer),
    64: (buffer) => new Float64Array(buffer),
  },
};

export interface SampleType {
  bits: number;
  /** The largest value. */
  ceiling: number;
  /** What holds the samples without loss, or else as floats. */
  Samples: Uint8ArrayConstructor | Uint16ArrayConstructor | Float32ArrayConstructor;
  view(buffer: ArrayBuffer): Numbers;
}

export const unsupported = (what: string) =>
  new HyperfeaturesError('IMAGE_UNSUPPORTED', `A TIFF with ${what} cannot be read`);

export function sampleTypeOf(image: GeoTIFFImage): SampleType {
  const tags = image.fileDirectory;
  const [bits = 1, ...otherBits] = new Set(tags.getValue('BitsPerSample'));
  const [format = UNSIGNED, ...otherFormats] = new Set(tags.getValue('SampleFormat'));
  if (otherBits.length + otherFormats.length > 0) throw unsupported('samples of several types');
  const Samples =
    format !== UNSIGNED || bits > 16 ? Float32Array : bits > 8 ? Uint16Array : Uint8Array;
  // Unsigned samples of any size up to 16 bits may be packed.
  const view = VIEWS[format]?.[Samples === Float32Array ? bits : 8 * Samples.BYTES_PER_ELEMENT];
  if (!view || bits === 0) throw unsupported(`${bits}-bit samples of format ${format}`);
  const ceiling = format === FLOAT ? Number.POSITIVE_INFINITY : 2 ** (bits - format + 1) - 1;
  return { bits, ceiling, Samples, view };
}

type Decompress = (input: Buffer, size: number) => Uint8Array | Promise<Uint8Array>;

/** Some writers pad an image's only strip to a round number of rows, so it may be longer than `size`. */
const inflate: Decompress = (input, size) =>
  inflateSync(input, { maxOutputLength: 2 * size + 2 ** 20, chunkSize: size + 64 });

const COMPRESSION = {
  none: 1,
  lzw: 5,
  deflate: 8,
  packBits: 32773,
  oldDeflate: 32946,
  lerc: 34887,
  zstd: 50000,
};

/** geotiff does the rest. It inflates without a bound, and more slowly than Node.js. */
const DECOMPRESSORS: Record<number, Decompress> = {
  [COMPRESSION.none]: (input) => input,
  [COMPRESSION.lzw]: decodeLzw,
  [COMPRESSION.deflate]: inflate,
  [COMPRESSION.oldDeflate]: inflate,
};

export const compressionOf = (image: GeoTIFFImage) =>
  image.fileDirectory.getValue('Compression') || COMPRESSION.none;

/** Whether the compression is a general one, and not a picture's such as JPEG or a fax's. */
export const canDecompress = (image: GeoTIFFImage) =>
  Object.values(COMPRESSION).includes(compressionOf(image));

/** sharp's libtiff is built without these. */
export const isNewCompression = (image: GeoTIFFImage) =>
  [COMPRESSION.lerc, COMPRESSION.zstd].includes(compressionOf(image));

/** Rows of packed samples begin on a byte, and each sample with its highest bit. */
function unpack(input: Uint8Array, rowBytes: number, rowSamples: number, type: SampleType) {
  const { bits, Samples } = type;
  const out = new Samples((input.length / rowBytes) * rowSamples);
  for (let start = 0, at = 0; start < input.length; start += rowBytes) {
    for (let bit = 0; bit < rowSamples * bits; bit += bits) {
      const byte = start + (bit >> 3);
      const window = (input[byte] << 16) | (input[byte + 1] << 8) | input[byte + 2];
      out[at++] = (window >> (24 - bits - (bit & 7))) & type.ceiling;
    }
  }
  return out;
}

const SWAPS = { 16: 'swap16', 32: 'swap32', 64: 'swap64' } as const;

/**
 * Returns a function from a block's bytes to its first `rows` rows. geotiff's own would undo a
 * predictor before it swaps the bytes of a big-endian file.
 */
export async function blockDecoder(image: GeoTIFFImage, type: SampleType) {
  const { fileDirectory: tags, planarConfiguration, littleEndian } = image;
  const { bits } = type;
  const [tileWidth, tileHeight] = [image.getTileWidth(), image.getTileHeight()];
  const samples = planarConfiguration === 1 ? image.getSamplesPerPixel() : 1;
  const rowBytes = Math.ceil((tileWidth * samples * bits) / 8);
  const compression = compressionOf(image);
  const predictor = (compression !== COMPRESSION.none && (await tags.loadValue('Predictor'))) || 1;
  const isUndone = predictor === FLOATING_POINT || (predictor === HORIZONTAL && bits <= 32);
  if (predictor !== 1 && (!isUndone || bits % 8 !== 0)) {
    throw unsupported(`predictor ${predictor} on ${bits}-bit samples`);
  }
  if ((await tags.loadValue('FillOrder')) === 2) throw unsupported('its bits in reverse order');

  const parameters = {
    tileWidth,
    tileHeight,
    planarConfiguration,
    bitsPerSample: new Array(samples).fill(bits),
    // The differences in a row of one pixel are the pixel.
    predictor: tileWidth > 1 || predictor === FLOATING_POINT ? predictor : 1,
    LercParameters: tags.getValue('LercParameters'),
  };
  const codec = await getDecoder(DECOMPRESSORS[compression] ? 1 : compression, parameters);
  const undoPredictor = await getDecoder(COMPRESSION.none, parameters);
  const decompress: Decompress =
    DECOMPRESSORS[compression] ??
    (async (input) => new Uint8Array(await codec.decodeBlock(new Uint8Array(input).buffer)));
  const swap = !littleEndian && predictor !== FLOATING_POINT && SWAPS[bits as 16];

  return async (input: Buffer, rows: number): Promise<Numbers> => {
    const whole = await decompress(input, rowBytes * tileHeight);
    if (whole.length < rowBytes * rows) throw new Error('a strip or tile is cut short');
    const bytes = new Uint8Array(whole.subarray(0, rowBytes * rows));
    if (bits % 8 !== 0) return unpack(bytes, rowBytes, tileWidth * samples, type);
    if (swap) Buffer.from(bytes.buffer)[swap]();
    return type.view((await undoPredictor.decode(bytes.buffer)) as ArrayBuffer);
  };
}

// The types of sample that a TIFF may hold.

import type { GeoTIFFImage } from 'geotiff';
import { HyperfeaturesError } from '../../base/errors.js';

const [UNSIGNED, SIGNED, FLOAT] = [1, 2, 3];

export type Numbers = ArrayLike<number> & { subarray(start: number, end: number): Numbers };

/** An IEEE 754 half-precision float. Infinities become NaN, which marks a missing pixel. */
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

/** Views of little-endian bytes as numbers, by SampleFormat and then BitsPerSample. */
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
  /**
   * The array type for the samples: an exact one for unsigned ones up to 16 bits, or else float32.
   */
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

/** Unpacks bit-packed samples. Rows are byte-aligned, and the most significant bit comes first. */
export function unpack(input: Uint8Array, rowBytes: number, rowSamples: number, type: SampleType) {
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

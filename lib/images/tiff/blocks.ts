// Decodes one directory's blocks, which are TIFF strips or tiles. geotiff's own reader undoes the
// predictor before it swaps a big-endian file's bytes, which is wrong, and makes a call per sample.

import type { GeoTIFFImage } from 'geotiff';
import { COMPRESSION, compressionOf, decompressorOf } from './compressions.js';
import { PREDICTOR, undoFloatingPoint, undoHorizontal } from './predictors.js';
import { type Numbers, type SampleType, unpack, unsupported } from './samples.js';

const SWAPS = { 16: 'swap16', 32: 'swap32', 64: 'swap64' } as const;
const INTEGERS = { 8: Uint8Array, 16: Uint16Array, 32: Uint32Array };

async function predictorOf(image: GeoTIFFImage, bits: number): Promise<number> {
  const isCompressed = compressionOf(image) !== COMPRESSION.none;
  const predictor =
    (isCompressed && (await image.fileDirectory.loadValue('Predictor'))) || PREDICTOR.none;
  const isKnown =
    predictor === PREDICTOR.none ||
    (predictor === PREDICTOR.horizontal && bits in INTEGERS) ||
    (predictor === PREDICTOR.floatingPoint && bits in SWAPS);
  if (isKnown) return predictor;
  throw unsupported(`predictor ${predictor} on ${bits}-bit samples`);
}

/**
 * The samples that a block holds for each pixel: all if they are interleaved, and one if planar.
 */
export const samplesInBlock = (image: GeoTIFFImage) =>
  image.planarConfiguration === 1 ? image.getSamplesPerPixel() : 1;

/** Returns a function from a block's bytes to its first `rows` rows. */
export async function blockDecoder(image: GeoTIFFImage, type: SampleType) {
  const { bits } = type;
  const samples = samplesInBlock(image);
  const rowLength = image.getTileWidth() * samples;
  const rowBytes = Math.ceil((rowLength * bits) / 8);
  const decompress = decompressorOf(image);
  if (!decompress) throw unsupported(`compression ${compressionOf(image)}`);
  const predictor = await predictorOf(image, bits);
  const swap = !image.littleEndian && SWAPS[bits as 16];
  if ((await image.fileDirectory.loadValue('FillOrder')) === 2) {
    throw unsupported('its bits in reverse order');
  }

  return async (input: Buffer, rows: number): Promise<Numbers> => {
    const whole = await decompress(input, rowBytes * image.getTileHeight());
    if (whole.length < rowBytes * rows) throw new Error('a strip or tile is cut short');
    const stored = whole.subarray(0, rowBytes * rows);
    if (bits % 8 !== 0) return unpack(stored, rowBytes, rowLength, type);
    if (predictor === PREDICTOR.floatingPoint) {
      return type.view(
        undoFloatingPoint(stored, rowLength, samples, bits / 8).buffer as ArrayBuffer,
      );
    }
    const { buffer } = new Uint8Array(stored); // The copy is aligned, and ours to change.
    if (swap) Buffer.from(buffer)[swap]();
    if (predictor === PREDICTOR.horizontal)
      undoHorizontal(new INTEGERS[bits as 16](buffer), rowLength, samples);
    return type.view(buffer);
  };
}

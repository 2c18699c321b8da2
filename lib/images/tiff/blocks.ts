// Decodes the strips or tiles of one directory to numbers.

import { type GeoTIFFImage, getDecoder } from 'geotiff';
import { COMPRESSION, compressionOf, decompressorOf } from './compressions.js';
import { type Numbers, type SampleType, unpack, unsupported } from './samples.js';

/** The predictors. */
const [HORIZONTAL, FLOATING_POINT] = [2, 3];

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
  const decompress = decompressorOf(image);
  if (!decompress) throw unsupported(`compression ${compression}`);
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
  };
  const undoPredictor = await getDecoder(COMPRESSION.none, parameters);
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

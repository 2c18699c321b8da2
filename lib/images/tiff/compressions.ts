// TIFF's general-purpose compressions. geotiff's LZW and Zstandard decoders loop for ever on some
// damaged strips, and its Deflate has no output limit. These stop near the block's expected size.

import { inflateSync, zstdDecompressSync } from 'node:zlib';
import { type GeoTIFFImage, getDecoder } from 'geotiff';
import { decodeLzw } from './lzw.js';

/** Gives fewer than `size` bytes, or throws, if the input is damaged. */
type Decompress = (input: Buffer, size: number) => Uint8Array | Promise<Uint8Array>;

export const COMPRESSION = {
  none: 1,
  lzw: 5,
  deflate: 8,
  packBits: 32773,
  oldDeflate: 32946,
  zstd: 50000,
};

/**
 * The output limit. It is generous, as some writers pad a single strip to a round number of rows.
 */
const roomFor = (size: number) => 2 * size + 2 ** 20;

const limitsFor = (size: number) => ({ maxOutputLength: roomFor(size), chunkSize: size + 64 });

const inflate: Decompress = (input, size) => inflateSync(input, limitsFor(size));

const DECOMPRESSORS: Record<number, Decompress | undefined> = {
  [COMPRESSION.none]: (input) => input,
  [COMPRESSION.lzw]: decodeLzw,
  [COMPRESSION.deflate]: inflate,
  [COMPRESSION.oldDeflate]: inflate,
  async [COMPRESSION.packBits](input) {
    const decoder = await getDecoder(COMPRESSION.packBits, {} as never);
    return new Uint8Array(await decoder.decodeBlock(new Uint8Array(input).buffer));
  },
  [COMPRESSION.zstd]: (input, size) => zstdDecompressSync(input, limitsFor(size)),
};

export const compressionOf = (image: GeoTIFFImage) =>
  image.fileDirectory.getValue('Compression') || COMPRESSION.none;

/** Undefined for an image codec, such as JPEG or CCITT fax. */
export const decompressorOf = (image: GeoTIFFImage) => DECOMPRESSORS[compressionOf(image)];

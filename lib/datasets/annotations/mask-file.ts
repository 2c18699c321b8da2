// From a mask's file to its values.

import { crc32 } from 'node:zlib';
import { range } from '../../base/matrix.js';
import { coloursOf } from '../../images/channels.js';
import { openImage, stackOf } from '../../images/decode.js';
import { openFile, readWhole } from '../../images/file.js';
import { formatOf } from '../../images/formats.js';
import type { ImageLimits } from '../../images/limits.js';
import type { ImageSource, Raster } from '../../images/pixels.js';
import { type Plane, valueOfColour } from './tones.js';

/** Finds a PNG chunk. After the 8-byte signature, each has a length, a name, its data and a CRC. */
function chunkOf(bytes: Buffer, name: string) {
  for (let at = 8; at + 12 <= bytes.length;) {
    const end = at + 8 + bytes.readUInt32BE(at);
    if (bytes.toString('latin1', at + 4, at + 8) === name && end + 4 <= bytes.length) {
      return { data: bytes.subarray(at + 8, end), checksum: bytes.subarray(end, end + 4) };
    }
    at = end + 4;
  }
  return undefined;
}

/**
 * Returns an indexed PNG's palette, and overwrites it in `bytes` with a grey ramp. The decoder
 * returns only colours, which several indices may share, so this is how the indices are recovered.
 */
function unpaint(bytes: Buffer) {
  const [COLOUR_TYPE_AT, INDEXED] = [25, 3];
  if (formatOf(bytes) !== 'png' || bytes[COLOUR_TYPE_AT] !== INDEXED) return undefined;
  const table = chunkOf(bytes, 'PLTE');
  if (!table) return undefined; // The decoder will say what is wrong.
  const colours = range(Math.floor(table.data.length / 3)).map((index) =>
    table.data.readUIntBE(3 * index, 3),
  );
  for (const index of colours.keys()) table.data.fill(index, 3 * index, 3 * index + 3);
  table.checksum.writeUInt32BE(crc32(table.data, crc32('PLTE')));
  // A transparent index is black, as a transparent pixel is in any other mask.
  for (const [index, alpha] of chunkOf(bytes, 'tRNS')?.data.entries() ?? []) {
    if (alpha === 0) colours[index] = 0;
  }
  return colours;
}

/** Transparent pixels, and those that are not a number, are black. */
function valuesOf({ data, width, height, channels }: Raster): Plane['values'] {
  const isFloat = data instanceof Float32Array;
  if (channels === 1) return isFloat ? data.map((value) => value || 0) : data;
  const values = new (isFloat && channels < 3 ? Float32Array : Int32Array)(width * height);
  const isFractional = isFloat && !data.some((sample) => sample > 1);
  const scale = data instanceof Uint16Array ? 1 / 256 : isFractional ? 255 : 1;
  const byteAt = (at: number) => (data[at] * scale) & 0xff;
  for (let pixel = 0, at = 0; pixel < values.length; pixel++, at += channels) {
    if (channels % 2 === 0 && data[at + channels - 1] === 0) continue;
    values[pixel] =
      channels < 3
        ? data[at] || 0
        : valueOfColour((byteAt(at) << 16) | (byteAt(at + 1) << 8) | byteAt(at + 2));
  }
  return values;
}

/** Up to this share of the painted pixels may be faint edges, whose colour was rounded to black. */
const MAX_FRINGE = 0.05;

/** Whether the mask is a mostly transparent layer, on which something was painted in black. */
function hasBlackPaint({ data, channels }: Raster, values: Plane['values']): boolean {
  if (channels % 2 !== 0) return false;
  let [transparent, black] = [0, 0];
  for (let pixel = 0; pixel < values.length; pixel++) {
    if (data[(pixel + 1) * channels - 1] === 0) transparent++;
    else if (values[pixel] === 0) black++;
  }
  return transparent > values.length / 2 && black > MAX_FRINGE * (values.length - transparent);
}

export interface MaskFile extends Plane {
  /** For an indexed PNG: each pixel's index, and each index's value. */
  indexed?: { indices: Uint8Array; valueOfIndex: number[] };
  isJpeg: boolean;
  hasBlackPaint: boolean;
}

export async function readMaskFile(source: ImageSource, limits: ImageLimits): Promise<MaskFile> {
  const { stack, page } = stackOf(source);
  const isFile = page === undefined && (typeof stack === 'string' || ArrayBuffer.isView(stack));
  const bytes = isFile ? Buffer.from(readWhole(openFile(stack), limits)) : undefined;
  const valueOfIndex = bytes && unpaint(bytes)?.map(valueOfColour);
  const opened = await openImage(bytes ?? source, limits);
  if (opened.warning) throw new Error('it has several pages, and its image has one');
  const stored = await opened.read({ isExact: true });
  const raster = { ...stored, ...coloursOf(stored, 'a mask is') };
  const { data, width, height, channels } = raster;
  const isJpeg = bytes !== undefined && formatOf(bytes) === 'jpeg';
  const fileOf = (values: Plane['values']) => ({
    width,
    height,
    values,
    isJpeg,
    hasBlackPaint: hasBlackPaint(raster, values),
  });
  if (!valueOfIndex) return fileOf(valuesOf(raster));

  const indices = new Uint8Array(width * height);
  const values = new Int32Array(indices.length);
  for (let pixel = 0; pixel < indices.length; pixel++) {
    indices[pixel] = data[pixel * channels];
    values[pixel] = valueOfIndex[indices[pixel]] ?? 0;
  }
  return { ...fileOf(values), indexed: { indices, valueOfIndex } };
}

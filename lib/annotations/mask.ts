// Masks: images whose colours, grey values or palette indices label the pixels of another.

import { crc32 } from 'node:zlib';
import { coded, HyperfeaturesError } from '../errors.js';
import { openImage, readImageFile } from '../images/decode.js';
import { formatOf } from '../images/formats.js';
import type { ImageLimits } from '../images/limits.js';
import type { ImageSource, Size } from '../images/pixels.js';
import { range } from '../maths/matrix.js';
import type { PaletteEntry } from './palette.js';

/** Views of a PNG chunk, which is its data's length, its name, its data and a checksum. */
function chunkOf(bytes: Buffer, name: string) {
  for (let at = 8; at + 12 <= bytes.length; ) {
    const end = at + 8 + bytes.readUInt32BE(at);
    if (bytes.toString('latin1', at + 4, at + 8) === name && end + 4 <= bytes.length) {
      return { data: bytes.subarray(at + 8, end), checksum: bytes.subarray(end, end + 4) };
    }
    at = end + 4;
  }
  return undefined;
}

/**
 * An indexed PNG's colours. It repaints each index in `bytes` as its own grey, because the decoder
 * gives only colours, and several indices may share one.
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

/** A mask's value: a grey level as itself, and any other colour as this plus 0xRRGGBB. */
const COLOUR = 2 ** 24;

const valueOfColour = (colour: number) =>
  colour % 0x010101 === 0 ? colour & 0xff : COLOUR + colour;

/** With the `colours` of an indexed mask, values are indices. */
function namer(palette: PaletteEntry[] | undefined, colours?: number[]) {
  const byIndex = new Map<number, string>();
  const byColour = new Map<number, string>();
  for (const entry of palette ?? []) {
    if ('index' in entry) byIndex.set(entry.index, entry.label);
    else byColour.set(valueOfColour(entry.colour), entry.label);
  }
  return (stored: number) => {
    const value = colours ? valueOfColour(colours[stored] ?? 0) : stored;
    if (palette || value === 0) return byColour.get(value) ?? byIndex.get(stored);
    return value < COLOUR ? `${value}` : `#${(value - COLOUR).toString(16).padStart(6, '0')}`;
  };
}

/** A mask's pixels, over an image of any size with the same proportions. */
export interface Mask extends Size {
  valueAt(x: number, y: number): number;
  /** A value's label. Undefined is background: black, or a colour that the palette leaves out. */
  nameOf(value: number): string | undefined;
}

export async function readMask(
  source: ImageSource,
  image: Size,
  palette: PaletteEntry[] | undefined,
  limits: ImageLimits,
): Promise<Mask> {
  const name = typeof source === 'string' ? `The mask ${source}` : 'The mask';
  const unreadable = ({ message }: Error): never => {
    throw coded('INVALID_ANNOTATION', `${name} cannot be used`, message);
  };
  const load = async () => {
    const file = typeof source === 'string' ? readImageFile(source, limits) : source;
    const bytes = ArrayBuffer.isView(file) ? Buffer.from(file) : undefined;
    if (bytes && formatOf(bytes) === 'jpeg') {
      throw new Error('JPEG changes the colours that name the labels. Export it as PNG');
    }
    const colours = bytes && unpaint(bytes);
    const raster = await (await openImage(bytes ?? file, limits)).read({ isExact: true });
    return { ...raster, colours };
  };
  const { data, width, height, channels, colours } = await load().catch(unreadable);
  if (Math.abs((width * image.height) / (height * image.width) - 1) > 0.02) {
    const sizes = `${width}x${height}, and its image is ${image.width}x${image.height}`;
    throw new HyperfeaturesError('INVALID_ANNOTATION', `${name} is ${sizes}`);
  }

  const shift = data instanceof Uint16Array ? 8 : 0;
  function valueAt(x: number, y: number): number {
    const at = (y * width + x) * channels;
    if (colours) return data[at];
    if (channels % 2 === 0 && data[at + channels - 1] === 0) return 0;
    if (channels < 3) return data[at];
    const [red, green, blue] = [data[at] >> shift, data[at + 1] >> shift, data[at + 2] >> shift];
    return valueOfColour((red << 16) | (green << 8) | blue);
  }
  return { width, height, valueAt, nameOf: namer(palette, colours) };
}

// Masks: images whose colours, grey values or palette indices label the pixels of another.

import { coded, HyperfeaturesError } from '../errors.js';
import { openImage, readImageFile } from '../images/decode.js';
import { formatOf } from '../images/formats.js';
import type { ImageLimits } from '../images/limits.js';
import type { ImageSource, Size } from '../images/pixels.js';
import type { PaletteEntry } from './palette.js';

/** The index of each colour in an indexed PNG, which its decoder has expanded. */
function indicesOf(bytes: Buffer): Map<number, number> | undefined {
  const [COLOUR_TYPE_AT, INDEXED] = [25, 3];
  if (formatOf(bytes) !== 'png' || bytes[COLOUR_TYPE_AT] !== INDEXED) return undefined;
  // A chunk is its length, its name, its data and a checksum.
  let at = 8;
  while (bytes.toString('latin1', at + 4, at + 8) !== 'PLTE') at += 12 + bytes.readUInt32BE(at);
  const indices = new Map<number, number>();
  for (let index = bytes.readUInt32BE(at) / 3 - 1; index >= 0; index--) {
    indices.set(bytes.readUIntBE(at + 8 + 3 * index, 3), index);
  }
  return indices;
}

/** A mask's value: a grey level as itself, and any other colour as this plus 0xRRGGBB. */
const COLOUR = 2 ** 24;

const valueOfColour = (colour: number) =>
  colour % 0x010101 === 0 ? colour & 0xff : COLOUR + colour;

function namer(palette: PaletteEntry[] | undefined, indices?: Map<number, number>) {
  const names = new Map<number, string>();
  const colours = new Map(Array.from(indices ?? [], ([colour, index]) => [index, colour]));
  for (const entry of palette ?? []) {
    const colour = 'colour' in entry ? entry.colour : colours.get(entry.index);
    if (colour !== undefined) names.set(valueOfColour(colour), entry.label);
    else if ('index' in entry && !indices) names.set(entry.index, entry.label);
  }
  return (value: number) => {
    if (palette || value === 0) return names.get(value);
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
    const raster = await (await openImage(file, limits)).read({ isExact: true });
    return {
      ...raster,
      indices: ArrayBuffer.isView(file) ? indicesOf(Buffer.from(file)) : undefined,
    };
  };
  const { data, width, height, channels, indices } = await load().catch(unreadable);
  if (Math.abs((width * image.height) / (height * image.width) - 1) > 0.02) {
    const sizes = `${width}x${height}, and its image is ${image.width}x${image.height}`;
    throw new HyperfeaturesError('INVALID_ANNOTATION', `${name} is ${sizes}`);
  }

  const shift = data instanceof Uint16Array ? 8 : 0;
  function valueAt(x: number, y: number): number {
    const at = (y * width + x) * channels;
    if (channels % 2 === 0 && data[at + channels - 1] === 0) return 0;
    if (channels < 3) return data[at];
    const [red, green, blue] = [data[at] >> shift, data[at + 1] >> shift, data[at + 2] >> shift];
    return valueOfColour((red << 16) | (green << 8) | blue);
  }
  return { width, height, valueAt, nameOf: namer(palette, indices) };
}

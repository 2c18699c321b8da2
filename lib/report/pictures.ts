// Images for people to look at: upright, 8-bit sRGB, on white.

import type { Sharp } from 'sharp';
import { clamp } from '../base/matrix.js';
import { coloursOf, hasColours, pickChannels } from '../images/channels.js';
import { openImage } from '../images/decode.js';
import { spreadOf } from '../images/intensity.js';
import type { ImageLimits } from '../images/limits.js';
import { sharp } from '../images/load-sharp.js';
import { defineImageOperation } from '../images/operations.js';
import type { ImageSource, Raster, Size } from '../images/pixels.js';
import { opaqueOf, whiteOf } from '../images/white.js';
import { html } from './html.js';

export interface Picture extends Size {
  /** RGB. */
  data: Uint8ClampedArray;
}

/**
 * False colour: channels cycle through red, green and blue, each stretched to its own range. Where
 * several share a colour, the brightest wins.
 */
function falseColours({ data: samples, width, height, channels, alpha }: Raster): Picture {
  const data = new Uint8ClampedArray(3 * width * height);
  for (let channel = 0; channel < channels - Number(alpha ?? false); channel++) {
    const own = Float32Array.from(pickChannels({ data: samples, channels }, [channel]).data);
    const { low, high } = spreadOf({ data: own, rows: height, cols: width });
    for (let pixel = 0, at = channel % 3; pixel < own.length; pixel++, at += 3) {
      data[at] = Math.max(data[at], (255 * (own[pixel] - low)) / (high - low || 1));
    }
  }
  return { data, width, height };
}

export async function readPicture(source: ImageSource, limits: ImageLimits): Promise<Picture> {
  const raster = await (await openImage(source, limits)).read();
  if (!hasColours(raster)) return falseColours(raster);
  const { width, height, ceiling } = raster;
  const colours = coloursOf(raster);
  const { channels, data: samples } = colours;
  const white = whiteOf(colours, channels < 3 ? 1 : 3, { ceiling });
  const opaque = opaqueOf(colours, white);
  const data = new Uint8ClampedArray(3 * width * height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const at = pixel * channels;
    const cover = channels % 2 === 0 ? samples[at + channels - 1] / opaque : 1;
    for (let channel = 0; channel < 3; channel++) {
      const value = samples[channels < 3 ? at : at + channel] / white;
      data[3 * pixel + channel] = 255 * (value * cover + 1 - cover);
    }
  }
  return { data, width, height };
}

export const sharpOf = ({ data, width, height }: Picture) =>
  sharp(data, { raw: { width, height, channels: 3 }, limitInputPixels: false });

/** A square of the upright original, by its centre and side. */
export type Square = readonly [x: number, y: number, side: number];

function crop({ width, height }: Size, [x, y, side]: Square) {
  const edge = (value: number, limit: number) => clamp(Math.round(value), 0, limit);
  const [left, top] = [edge(x - side / 2, width - 1), edge(y - side / 2, height - 1)];
  const [right, bottom] = [edge(x + side / 2, width), edge(y + side / 2, height)];
  return { left, top, width: Math.max(right - left, 1), height: Math.max(bottom - top, 1) };
}

/** An outlined square is shown within a view of this many times its side. */
const SURROUNDINGS = 4;

/** A square, outlined within its surroundings. */
function outlined(picture: Picture, square: Square, longerSide: number): Sharp {
  const [x, y, side] = square;
  const around = crop(picture, [x, y, SURROUNDINGS * side]);
  const scale = longerSide / Math.max(around.width, around.height);
  const [width, height] = [around.width, around.height].map((length) => Math.ceil(scale * length));
  const own = crop(picture, square);
  const outline = (colour: string, stroke: number) =>
    html`<rect x="${own.left - around.left}" y="${own.top - around.top}" width="${own.width}" height="${own.height}" stroke="${colour}" stroke-width="${stroke / scale}"/>`;
  const svg = html`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">
<g fill="none" transform="scale(${scale})">${outline('#000', 5)}${outline('#ff0', 3)}</g></svg>`;
  return sharpOf(picture)
    .extract(around)
    .resize(width, height, { fit: 'fill' })
    .composite([{ input: Buffer.from(svg.markup) }]);
}

export interface ThumbnailStyle {
  /** The longer side. */
  side: number;
  /** Whether a square is cut out, or outlined. */
  isCut: boolean;
}

function thumbnailOf(picture: Picture, square: Square | undefined, style: ThumbnailStyle): Sharp {
  const { side, isCut } = style;
  if (!square) return sharpOf(picture).resize(side, side, { fit: 'inside' });
  if (!isCut) return outlined(picture, square, side);
  return sharpOf(picture).extract(crop(picture, square)).resize(side, side);
}

interface Thumbnails extends ThumbnailStyle {
  limits: ImageLimits;
  /** For each input image, the squares to show. Undefined is the whole image. */
  squares: (Square | undefined)[][];
}

/** Gives data URLs. */
export const drawThumbnails = defineImageOperation(
  import.meta.url,
  'thumbnails',
  async (_, { image, index }, settings: Thumbnails) => {
    const picture = await readPicture(image, settings.limits);
    const urls: string[] = [];
    for (const square of settings.squares[index]) {
      const jpeg = await thumbnailOf(picture, square, settings).jpeg().toBuffer();
      urls.push(`data:image/jpeg;base64,${jpeg.toString('base64')}`);
    }
    return urls;
  },
);

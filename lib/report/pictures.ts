// Images for people to look at: upright, 8-bit sRGB, on white.

import sharp from 'sharp';
import { openImage } from '../images/decode.js';
import type { ImageLimits } from '../images/limits.js';
import { type ImageSource, rangeOf, type Size } from '../images/pixels.js';
import { defineImageTask } from '../images/stream.js';

export interface Picture extends Size {
  /** RGB. */
  data: Uint8ClampedArray;
}

export async function readPicture(source: ImageSource, limits: ImageLimits): Promise<Picture> {
  const raster = await (await openImage(source, limits)).read();
  const { width, height, channels, data: samples } = raster;
  const { white, opaque } = rangeOf(raster);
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
  const clamp = (value: number, limit: number) => Math.max(0, Math.min(Math.round(value), limit));
  const [left, top] = [clamp(x - side / 2, width - 1), clamp(y - side / 2, height - 1)];
  const [right, bottom] = [clamp(x + side / 2, width), clamp(y + side / 2, height)];
  return { left, top, width: Math.max(right - left, 1), height: Math.max(bottom - top, 1) };
}

export interface Thumbnails {
  limits: ImageLimits;
  side: number;
  /** For each image of the stream, the squares to cut out. Undefined is the whole image. */
  squares: (Square | undefined)[][];
}

/** Gives data URLs. */
export const drawThumbnails = defineImageTask(
  import.meta.url,
  'thumbnails',
  async (_, { image, index }, { limits, side, squares }: Thumbnails) => {
    const picture = await readPicture(image, limits);
    const urls: string[] = [];
    for (const square of squares[index]) {
      const part = square ? sharpOf(picture).extract(crop(picture, square)) : sharpOf(picture);
      const jpeg = await part
        .resize(side, side, { fit: 'contain', background: '#fff' })
        .jpeg()
        .toBuffer();
      urls.push(`data:image/jpeg;base64,${jpeg.toString('base64')}`);
    }
    return urls;
  },
);

// The edits that make near-copies of a photograph.

import sharp, { type Sharp } from 'sharp';
import type { Size } from './images.ts';

type Edit = (image: Sharp, size: Size) => Sharp;

const PADDING = 0.1;
const CROP = 0.15;

export const EDITS: Record<string, Edit> = {
  'shrunk to a third': (image, { width }) =>
    image.resize(Math.round(width / 3)).jpeg({ quality: 90 }),
  'quality 40': (image) => image.jpeg({ quality: 40 }),
  // Off centre: a third of the loss is on the left and the top.
  'cropped by 15%': (image, { width, height }) =>
    image
      .extract({
        left: Math.round((CROP * width) / 3),
        top: Math.round((CROP * height) / 3),
        width: Math.round((1 - CROP) * width),
        height: Math.round((1 - CROP) * height),
      })
      .jpeg({ quality: 90 }),
  // To a white square, with a margin, as shops do.
  padded: (image, { width, height }) => {
    const side = (1 + 2 * PADDING) * Math.max(width, height);
    const [left, top] = [width, height].map((own) => Math.round((side - own) / 2));
    return image
      .extend({ left, right: left, top, bottom: top, background: 'white' })
      .jpeg({ quality: 90 });
  },
  brightened: (image) => image.linear(1.3, 0).jpeg({ quality: 90 }),
  'turned by 5°': (image) => image.rotate(5, { background: 'black' }).jpeg({ quality: 90 }),
};

export async function edited(file: string, edit: Edit): Promise<Buffer> {
  return edit(sharp(file), await sharp(file).metadata()).toBuffer();
}

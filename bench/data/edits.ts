// The edits that make near-copies of a photograph.

import sharp, { type Sharp } from 'sharp';
import { Random } from '../../dist/base/random.js';
import type { Size } from './images.ts';
import { pageOf, wordsOf } from './pages.ts';

interface Materials {
  random: Random;
  /** Another photograph. */
  other: string | Buffer;
}

type Edit = (image: Sharp, size: Size, materials: Materials) => Sharp | Promise<Sharp>;

const PADDING = 0.1;
const CROP = 0.15;
/** The share of the height that a caption covers. */
const CAPTION = 0.2;
const PAGE: Size = { width: 640, height: 480 };

/** Anywhere that `inner` fits. */
const placeIn = (outer: Size, inner: Size, random: Random) => ({
  left: random.below(outer.width - inner.width + 1),
  top: random.below(outer.height - inner.height + 1),
});

const scaled = ({ width, height }: Size, scale: number): Size => ({
  width: Math.round(scale * width),
  height: Math.round(scale * height),
});

const cropTo =
  (area: number): Edit =>
  (image, size, { random }) => {
    const part = scaled(size, Math.sqrt(area));
    return image.extract({ ...part, ...placeIn(size, part, random) }).jpeg({ quality: 90 });
  };

async function pasted(image: Sharp, part: Size, host: Sharp, size: Size, random: Random) {
  const input = await image
    .resize({ ...part, fit: 'fill' })
    .png()
    .toBuffer();
  return host.composite([{ input, ...placeIn(size, part, random) }]).jpeg({ quality: 90 });
}

/** White words on a black band, or outlined words straight on the picture. */
function captionOf({ width, height }: Size, random: Random): Buffer {
  const band = CAPTION * height;
  const top = random.below(2) * (height - band);
  const rectangle = `<rect y="${top}" width="${width}" height="${band}" opacity="${random.below(2)}"/>`;
  const style = `font-family="sans-serif" font-weight="bold" font-size="${0.7 * band}" fill="white" stroke="black"`;
  const text = `<text x="4" y="${top + 0.75 * band}" ${style}>${wordsOf(random, 5).toUpperCase()}</text>`;
  return Buffer.from(`<svg width="${width}" height="${height}">${rectangle}${text}</svg>`);
}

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
  mirrored: (image) => image.flop().jpeg({ quality: 90 }),
  'quarter turns': (image, _, { random }) =>
    image.rotate(90 * (1 + random.below(3))).jpeg({ quality: 90 }),
  'tilted by 15°': (image, _, { random }) =>
    image.rotate(random.below(2) ? 15 : -15, { background: 'black' }).jpeg({ quality: 90 }),
  captioned: (image, size, { random }) =>
    image.composite([{ input: captionOf(size, random) }]).jpeg({ quality: 90 }),
  'cropped to half': cropTo(1 / 2),
  'cropped to a quarter': cropTo(1 / 4),
  // Both at half its side.
  'inset in a photo': (image, size, { random, other }) => {
    const host = sharp(other).resize(size.width, size.height).toColourspace('srgb');
    return pasted(image, scaled(size, 1 / 2), host, size, random);
  },
  'inset in a page': (image, size, { random }) => {
    const part = scaled(size, Math.min(1 / 2, PAGE.height / Math.max(size.width, size.height)));
    return pasted(image, part, sharp(pageOf(PAGE, random)), PAGE, random);
  },
};

export async function edited(
  file: string | Buffer,
  edit: Edit,
  { random = new Random(0), other = file }: Partial<Materials> = {},
): Promise<Buffer> {
  return (await edit(sharp(file), await sharp(file).metadata(), { random, other })).toBuffer();
}

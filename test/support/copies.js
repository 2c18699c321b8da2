// Generated photographs, and copies of them.

import sharp from 'sharp';
import { EDITS, edited } from '../../bench/data/edits.ts';
import { quickImage } from '../../bench/data/generate.ts';
import { Random } from './numbers.js';

/** A grey JPEG of 256 x 192 pixels. */
export const picture = (seed) => quickImage(seed).jpeg({ quality: 92 }).toBuffer();

export const copyOf = async (image, edit, seed = 0) =>
  edited(image, EDITS[edit], { random: new Random(seed), other: await picture(9000 + seed) });

/** `parts` are [image, left, top]. */
export const pasted = (host, ...parts) =>
  sharp(host)
    .composite(parts.map(([input, left, top]) => ({ input, left, top })))
    .jpeg({ quality: 92 })
    .toBuffer();

export const plain = (width, height, background = 'white') =>
  sharp({ create: { width, height, channels: 3, background } })
    .png()
    .toBuffer();

/** Named images as the examples that a call takes. */
export const named = (images) => Object.entries(images).map(([name, image]) => ({ name, image }));

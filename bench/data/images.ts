// Finds the images to measure on, and brings them to the sizes that the cases ask for.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { HyperfeaturesError, listImages } from 'hyperfeatures';
import sharp, { type Sharp } from 'sharp';
import { Random } from '../../dist/base/random.js';
import { workingSize } from '../../dist/images/working.js';
import { generateImage } from './generate.ts';

export interface Size {
  width: number;
  height: number;
}

export interface Picture extends Size {
  data: Uint8Array;
  channels: number;
}

export const THUMBNAIL: Size = { width: 64, height: 64 };
export const WORKING_SIZE: Size = { width: 320, height: 240 };
export const SCREEN: Size = { width: 1024, height: 768 };
export const PHOTO: Size = { width: 4000, height: 3000 };

export const nameOfSize = ({ width, height }: Size) => `${width}x${height}`;

/** Enough for 100,000 descriptors. */
const IMAGES = 48;
const SHORTEST_SIDE = 32;

const isUsable = (file: string) =>
  sharp(file)
    .metadata()
    .then(({ width, height }) => Math.min(width, height) >= SHORTEST_SIDE)
    .catch(() => false);

async function sampleFolder(folder: string): Promise<string[]> {
  const files: string[] = [];
  for (const { image } of await new Random(0).sample(listImages(folder), 4 * IMAGES)) {
    if (files.length < IMAGES && (await isUsable(`${image}`))) files.push(`${image}`);
  }
  if (files.length > 0) return files;
  const wanted = `JPEG, PNG, WebP or TIFF image of at least ${SHORTEST_SIDE} pixels each way`;
  throw new HyperfeaturesError('NO_IMAGES', `${folder} holds no ${wanted}`);
}

/** A fixed sample of the given folder, or else of VOC 2005, or else generated into `scratch`. */
export async function findImages(folder: string | undefined, scratch: string) {
  if (folder) return { origin: folder, files: await sampleFolder(folder) };
  const dataSets = process.env.HYPERFEATURES_DATA;
  const voc = dataSets && path.join(dataSets, 'voc2005');
  if (voc && existsSync(voc)) return { origin: 'VOC 2005', files: await sampleFolder(voc) };

  const files = Array.from({ length: IMAGES }, (_, seed) => path.join(scratch, `${seed}.jpg`));
  await Promise.all(files.map(generateImage));
  return { origin: 'generated', files };
}

/** The pixels of a file once it is scaled to the working size, to which the work is proportional. */
export async function workingArea(file: string): Promise<number> {
  const bounds = [WORKING_SIZE.width, WORKING_SIZE.height] as const;
  const { width, height } = workingSize(await sharp(file).metadata(), { bounds, patch: 0 });
  return width * height;
}

export async function pictureOf(image: Sharp): Promise<Picture> {
  const { data, info } = await image.raw().toBuffer({ resolveWithObject: true });
  return {
    data: new Uint8Array(data),
    width: info.width,
    height: info.height,
    channels: info.channels,
  };
}

/**
 * An RGB image of exactly this size. A smaller source is mirrored outwards, since enlarging it
 * would leave little detail to describe and a JPEG that decodes unusually fast.
 */
export async function fitted(file: string, size: Size): Promise<Sharp> {
  const { data, width, height } = await pictureOf(
    sharp(file, { autoOrient: true })
      .flatten({ background: 'white' })
      .resize({ ...size, withoutEnlargement: true })
      .toColourspace('srgb'),
  );
  const margins = { right: size.width - width, bottom: size.height - height };
  const raw = { width, height, channels: 3 } as const;
  return sharp(data, { raw }).extend({ ...margins, extendWith: 'mirror' });
}

// Sorts a TIFF's directories into pages. A page is one image to encode: one position of a z or time
// stack, with a plane for each of its channels if the file stores those apart.

import { range } from '../../maths/matrix.js';
import { failThread } from '../../runtime/thread.js';
import { type Chain, type Directory, type ReadRange, TiffFile } from './directories.js';

export interface Plane extends Directory {
  /** ImageJ gives a very large stack one directory. This many planes then come before this one. */
  skip?: number;
}

/** A plane is undefined if the file should have it, and does not. */
export type PagePlanes = (Plane | undefined)[];

/** A stack that claims more planes than this has a damaged description. */
export const MAX_PLANES = 2 ** 20;

/** The long side of the largest thumbnail, and how many times smaller than its image one is. */
const THUMBNAIL = { side: 256, reduction: 4 };

/** Slide scanners do not mark their pyramids, whose full image is tiled, nor their thumbnails. */
function isReducedCopy({ width, height }: Directory, full: Directory): boolean {
  const reduction = full.width / width;
  const isAlike = Math.abs(full.height / reduction - height) <= 1 + height / width;
  const isThumbnail = Math.max(width, height) <= THUMBNAIL.side && reduction >= THUMBNAIL.reduction;
  return isAlike && (isThumbnail || (full.isTiled && Math.round(reduction) >= 2));
}

const largestOf = (directories: Directory[]) =>
  directories.reduce((a, b) => (b.width * b.height > a.width * a.height ? b : a));

function planesOf({ directories }: Chain): Directory[] {
  const planes = directories.filter(({ isAuxiliary }) => !isAuxiliary);
  if (planes.length === 0) return [largestOf(directories)];
  const full = largestOf(planes);
  return planes.filter((plane) => !isReducedCopy(plane, full));
}

/** `count` planes, in which the channel changes after every `step`. */
interface Order {
  count: number;
  channels: number;
  step: number;
}

function imageJOrder(description: string): Order {
  const field = (name: string) => Number(description.match(`\n${name}=(\\d+)`)?.[1] ?? 1);
  return { count: field('images'), channels: field('channels'), step: 1 };
}

/** tifffile records an array's shape, and its axes if it was told them. */
function tifffileOrder(description: string): Order | undefined {
  const shape =
    description
      .match(/"shape": \[([\d, ]+)\]/)?.[1]
      .split(',')
      .map(Number) ?? [];
  const [, before, after] = description.match(/"axes": "(\w*)C(\w*)YX\w?"/i) ?? [];
  if (before === undefined) return undefined;
  const product = (from: number) =>
    shape.slice(from, before.length + 1 + after.length).reduce((a, b) => a * b, 1);
  return { count: product(0), channels: shape[before.length], step: product(before.length + 1) };
}

function inOrder(planes: PagePlanes, { count, channels, step }: Order): PagePlanes[] {
  return range(count / channels).map((page) => {
    const first = (page - (page % step)) * channels + (page % step);
    return range(channels).map((channel) => planes[first + channel * step]);
  });
}

const isSound = ({ count, channels }: Order) => count <= MAX_PLANES && count % channels === 0;

/** Programs that edit a stack often keep a description that no longer fits it. */
function describedPages(planes: Directory[], { description, isCut }: Chain) {
  const isImageJ = description.startsWith('ImageJ=');
  const order = isImageJ ? imageJOrder(description) : tifffileOrder(description);
  if (!order || !isSound(order) || order.count < planes.length) return undefined;
  if (order.count === planes.length) return inOrder(planes, order);
  if (isImageJ && planes.length === 1) {
    return inOrder(
      range(order.count).map((skip) => ({ ...planes[0], skip })),
      order,
    );
  }
  return isCut ? inOrder(planes, order) : undefined;
}

export async function pagesOf(file: TiffFile): Promise<PagePlanes[]> {
  const chain = await file.readChain();
  if (chain.directories.length === 0) throw new Error('its first directory cannot be read');
  const planes = planesOf(chain);
  const isOme = planes.length + Number(chain.isCut) > 1 && /<(\w+:)?OME\s/.test(chain.description);
  const pages = isOme
    ? (await import('./ome.js').catch(failThread)).omePages(chain)
    : describedPages(planes, chain);
  return pages ?? [...planes.map((plane) => [plane]), ...(chain.isCut ? [[undefined]] : [])];
}

export const countPages = async (read: ReadRange) =>
  (await pagesOf(await TiffFile.open(read))).length;

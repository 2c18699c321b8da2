// Sorts a TIFF's directories into pages. A page is one image to encode: one position of a z or time
// stack, with a plane for each of its channels if the file stores those apart.

import { range } from '../../base/matrix.js';
import { failThread } from '../../runtime/thread.js';
import { type Order, orderOf, startsSeries } from './descriptions.js';
import {
  type Chain,
  type Directory,
  MAX_PLANES,
  type PagePlanes,
  type ReadRange,
  TiffFile,
} from './directories.js';

/**
 * A thumbnail is at most `side` pixels long, and at least `factor` times smaller than its image.
 */
const THUMBNAIL = { side: 256, factor: 4 };

/**
 * Whether an unmarked directory is a thumbnail, or a pyramid level of a tiled image. Slide scanners
 * mark neither.
 */
function isReducedCopy({ width, height }: Directory, full: Directory): boolean {
  const factor = full.width / width;
  const isAlike = Math.abs(full.height / factor - height) <= 1 + height / width;
  const isThumbnail = Math.max(width, height) <= THUMBNAIL.side && factor >= THUMBNAIL.factor;
  return isAlike && (isThumbnail || (full.isTiled && Math.round(factor) >= 2));
}

const largestOf = (directories: Directory[]) =>
  directories.reduce((a, b) => (b.width * b.height > a.width * a.height ? b : a));

function planesOf({ directories }: Chain): Directory[] {
  const planes = directories.filter(({ isAuxiliary }) => !isAuxiliary);
  if (planes.length === 0) return [largestOf(directories)];
  const full = largestOf(planes);
  return planes.filter((plane) => !isReducedCopy(plane, full));
}

function inOrder(planes: PagePlanes, { count, channels, step }: Order): PagePlanes[] {
  return range(count / channels).map((page) => {
    const first = (page - (page % step)) * channels + (page % step);
    return range(channels).map((channel) => planes[first + channel * step]);
  });
}

const isSound = ({ count, channels }: Order) =>
  Number.isInteger(count) && count <= MAX_PLANES && count % channels === 0;

/** Programs that edit a stack often keep a description that no longer fits it. */
function seriesPages(planes: Directory[], isCut: boolean): PagePlanes[] {
  const order = orderOf(planes[0]);
  const lostPages = isCut ? [[undefined]] : [];
  if (order && isSound(order) && order.count >= planes.length) {
    if (order.mayShareDirectory && planes.length === 1) {
      return inOrder(
        range(order.count).map((skip) => ({ ...planes[0], skip })),
        order,
      );
    }
    if (order.count === planes.length) return [...inOrder(planes, order), ...lostPages];
    if (isCut) return inOrder(planes, order);
  }
  return [...planes.map((plane) => [plane]), ...lostPages];
}

/** Some programs repeat a series' description in each of its directories. */
function splitSeries(planes: Directory[]): Directory[][] {
  const series: Directory[][] = [];
  let rest = 0;
  for (const plane of planes) {
    if (series.length === 0 || (rest <= 0 && startsSeries(plane.description))) {
      series.push([]);
      rest = orderOf(plane)?.count ?? 1;
    }
    series[series.length - 1].push(plane);
    rest--;
  }
  return series;
}

export async function pagesOf(file: TiffFile): Promise<PagePlanes[]> {
  const chain = await file.readChain();
  const { directories, isCut } = chain;
  if (directories.length === 0) throw new Error('its first directory cannot be read');
  const planes = planesOf(chain);
  const isOme = (planes.length > 1 || isCut) && /<(\w+:)?OME\s/.test(directories[0].description);
  const described = isOme && (await import('./ome.js').catch(failThread)).omePages(chain);
  return (
    described ||
    splitSeries(planes).flatMap((series, at, all) =>
      seriesPages(series, isCut && at === all.length - 1),
    )
  );
}

export const countPages = async (read: ReadRange) =>
  (await pagesOf(await TiffFile.open(read))).length;

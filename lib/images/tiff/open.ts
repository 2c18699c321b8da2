// Opens one page of a TIFF.

import type { GeoTIFFImage } from 'geotiff';
import QuickLRU from 'quick-lru';
import { HyperfeaturesError } from '../../base/errors.js';
import { type ImageFile, readWhole } from '../file.js';
import { checkBytes, checkPixels, type ImageLimits } from '../limits.js';
import { fillMarked, hasMarked } from '../missing.js';
import type { Opener, OpenImage, Raster, ReadOptions } from '../pixels.js';
import { channelLayoutOf, standardise } from './channels.js';
import { compressionOf } from './compressions.js';
import { type PagePlanes, TiffFile } from './directories.js';
import { pagesOf } from './pages.js';
import { blocksOf, type OpenPlane, placementOf, readSamples } from './raster.js';
import { JPEG, needsSharp, prefersSharp } from './routing.js';
import { type SampleType, sampleTypeOf, unsupported } from './samples.js';

/** ImageDepth: the number of slices in a volume. */
const DEPTH_TAG = 32997;

/** Walking a long stack again for each of its pages would take quadratic time. */
const stacks = new QuickLRU<string, PagePlanes[]>({ maxSize: 16 });

async function knownPages(tiff: TiffFile, { key }: ImageFile): Promise<PagePlanes[]> {
  const pages = (key !== undefined && stacks.get(key)) || (await pagesOf(tiff));
  if (key !== undefined && pages.length > 1) stacks.set(key, pages);
  return pages;
}

function commonType(images: GeoTIFFImage[]): SampleType {
  const shapeOf = (one: GeoTIFFImage) =>
    [one.getWidth(), one.getHeight(), sampleTypeOf(one).ceiling].join();
  if (new Set(images.map(shapeOf)).size > 1)
    throw unsupported('channels of several sizes or types');
  return sampleTypeOf(images[0]);
}

/** The last stack that sharp read from, so that its next page need not read it all again. */
let lastStack: { key?: string; bytes: WeakRef<Buffer> } | undefined;

function wholeStack(file: ImageFile, limits: ImageLimits): Buffer {
  checkBytes(file.size, limits);
  const known = file.key !== undefined && lastStack?.key === file.key && lastStack.bytes.deref();
  const bytes = known || readWhole(file, limits);
  lastStack = { key: file.key, bytes: new WeakRef(bytes) };
  return bytes;
}

interface Origin {
  file: ImageFile;
  limits: ImageLimits;
  isAlone: boolean;
  withSharp(): Promise<OpenImage>;
}

async function openPage(planes: OpenPlane[], origin: Origin): Promise<OpenImage> {
  const { file, limits, isAlone, withSharp } = origin;
  const images = planes.map(({ image }) => image);
  const [first] = images;
  const tags = first.fileDirectory;
  const layout = channelLayoutOf(images);
  const { channels, isRgb, isGreyOrRgb, alphaAt } = layout;
  const placement = placementOf(first, await tags.loadValue('Orientation'));
  const { width, height } = placement;
  checkPixels({ width, height, channels }, limits);
  const type = commonType(images);
  if ((await tags.loadValue(DEPTH_TAG)) > 1) throw unsupported('a volume in one directory');
  const noData = Number.parseFloat(tags.getValue('GDAL_NODATA') ?? '');
  const format = { images, layout, type, noData, isAlone };
  if (needsSharp(format)) return withSharp();

  async function read(options: ReadOptions = {}): Promise<Raster> {
    const { isExact } = options;
    if (prefersSharp(format, options)) {
      const raster = await (await withSharp()).read(options);
      // Reducing spreads a NaN over its neighbours, so missing pixels are filled at full size.
      if (!hasMarked(raster, noData)) return raster;
    }
    const absent = isExact ? 0 : noData;
    const samples = await readSamples(planes, channels, { file, limits, type, placement, absent });
    const raster = { ...samples, width, height, isRgb, alpha: alphaAt >= 0, ceiling: type.ceiling };
    if (!isExact) fillMarked(raster, noData, alphaAt);
    standardise(raster, layout);
    return raster;
  }
  return { width, height, isOrdinary: isGreyOrRgb && type.Samples === Uint8Array, read };
}

/** Without a `page` it is the first, with a warning if there are more. */
export async function openTiff(
  file: ImageFile,
  page: number | undefined,
  limits: ImageLimits,
  openWithSharp: Opener,
): Promise<OpenImage> {
  const tiff = await TiffFile.open((start, length) => {
    checkBytes(Math.min(length, file.size - start), limits);
    return file.read(start, length);
  });
  const pages = await knownPages(tiff, file);
  const isAlone = pages.length === 1;
  if (isAlone) checkBytes(file.size, limits);
  const planes = pages[(page ?? 1) - 1];
  if (!planes) {
    const message = `There is no page ${page}: the file's pages are 1 to ${pages.length}`;
    throw new HyperfeaturesError('IMAGE_UNREADABLE', message);
  }
  const opened: OpenPlane[] = [];
  for (const plane of planes) {
    if (!plane) throw new Error('it is cut short');
    opened.push({ image: await tiff.imageAt(plane.offset), skip: plane.skip });
  }
  async function withSharp() {
    await blocksOf(opened[0], file, limits);
    return openWithSharp(isAlone ? readWhole(file, limits) : wholeStack(file, limits), {
      page: planes[0]?.index,
      holdsJpeg: compressionOf(opened[0].image) === JPEG,
    });
  }
  const image = await openPage(opened, { file, limits, isAlone, withSharp });
  if (page !== undefined || isAlone) return image;
  const warning = `Only the first of its ${pages.length} pages was read`;
  return { ...image, warning };
}

// Opens one page of a TIFF. Its samples are read here, as they are stored. sharp gets the pictures
// that need colour management or a picture's codec, and reduces the large ones.

import type { GeoTIFFImage } from 'geotiff';
import QuickLRU from 'quick-lru';
import { HyperfeaturesError } from '../../errors.js';
import type { Opener, OpenImage, ReadOptions } from '../decode.js';
import { type ImageFile, readWhole } from '../file.js';
import { checkBytes, checkPixels, type ImageLimits } from '../limits.js';
import { fillMarked, hasMarked } from '../missing.js';
import type { Raster } from '../pixels.js';
import { isKnownColourSpace, type Meaning, meaningOf, standardise } from './channels.js';
import { COMPRESSION, compressionOf, decompressorOf } from './compressions.js';
import { TiffFile } from './directories.js';
import { type PagePlanes, pagesOf } from './pages.js';
import { blocksOf, type OpenPlane, placementOf, readSamples } from './raster.js';
import { type SampleType, sampleTypeOf, unsupported } from './samples.js';

/** Fax codes, old and new JPEG, and WebP. */
const PICTURE_CODECS = [2, 3, 4, 6, 7, 50001];

/** libtiff decodes these so much faster that sharp's set-up pays, from this many pixels on. */
const SLOW_CODECS = [COMPRESSION.lzw, COMPRESSION.packBits];
const SMALL_TILE = 128 * 128;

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

/** Refuses what sharp would misread: it takes any extra channel for alpha, and clips signed samples. */
function checkSuitsSharp(images: GeoTIFFImage[], meaning: Meaning, type: SampleType): void {
  const compression = compressionOf(images[0]);
  if (!decompressorOf(images[0]) && !PICTURE_CODECS.includes(compression)) {
    throw unsupported(`compression ${compression}`);
  }
  const isColour = isKnownColourSpace(meaning) && (meaning.isGreyOrRgb || meaning.needsConversion);
  if (isColour && images.length === 1 && type.Samples !== Float32Array) return;
  const samples = `${meaning.channels} channels of ${type.bits} bits`;
  throw unsupported(
    `${samples} in colour space ${meaning.photometric} and compression ${compression}`,
  );
}

interface Origin {
  file: ImageFile;
  limits: ImageLimits;
  /** Whether the file has one page. sharp needs the whole file, however many it has. */
  isAlone: boolean;
  withSharp(): Promise<OpenImage>;
}

async function openPage(planes: OpenPlane[], origin: Origin): Promise<OpenImage> {
  const { file, limits, withSharp } = origin;
  const images = planes.map(({ image }) => image);
  const [first] = images;
  const tags = first.fileDirectory;
  const meaning = meaningOf(images);
  const { channels, isRgb, isGreyOrRgb, alphaAt } = meaning;
  const placement = placementOf(first, await tags.loadValue('Orientation'));
  const { width, height } = placement;
  checkPixels({ width, height, channels }, limits);
  const type = commonType(images);
  if (meaning.needsConversion || !decompressorOf(first)) {
    checkSuitsSharp(images, meaning, type);
    return withSharp();
  }

  const noData = Number.parseFloat(tags.getValue('GDAL_NODATA') ?? '');
  const isOrdinary = isGreyOrRgb && type.Samples === Uint8Array;
  const isFloat32 = type.bits === 32 && type.ceiling === Number.POSITIVE_INFINITY;
  const isDeepPicture = isGreyOrRgb && alphaAt < 0 && (type.ceiling === 65535 || isFloat32);
  const isSameInSharp =
    ((isOrdinary && type.bits === 8) || isDeepPicture) &&
    Number.isNaN(noData) &&
    compressionOf(first) !== COMPRESSION.zstd;
  const isSlowHere = SLOW_CODECS.includes(compressionOf(first)) && width * height > SMALL_TILE;

  async function read(options: ReadOptions = {}): Promise<Raster> {
    const { size, isExact } = options;
    const wantsSharp = size || isSlowHere || (tags.hasTag('ICCProfile') && !isExact && !isFloat32);
    if (wantsSharp && isSameInSharp && origin.isAlone) {
      const raster = await (await withSharp()).read(options);
      // Reducing spreads a NaN over its neighbours, so missing pixels are filled at full size.
      if (!hasMarked(raster, noData)) return raster;
    }
    const absent = isExact ? 0 : noData;
    const samples = await readSamples(planes, channels, { file, limits, type, placement, absent });
    const raster = { ...samples, width, height, isRgb, alpha: alphaAt >= 0, ceiling: type.ceiling };
    if (!isExact) fillMarked(raster, noData, alphaAt);
    standardise(raster, meaning);
    return raster;
  }
  return { width, height, isOrdinary, read };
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
    return openWithSharp(readWhole(file, limits), planes[0]?.index);
  }
  const image = await openPage(opened, { file, limits, isAlone, withSharp });
  if (page !== undefined || isAlone) return image;
  const warning = `Only the first of its ${pages.length} pages was read. listImages() gives them all`;
  return { ...image, warning };
}

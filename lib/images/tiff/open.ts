// Opens one page of a TIFF. Its samples are read here, as they are stored. sharp gets the pictures
// that need colour management or a picture's codec, and reduces the large ones.

import type { GeoTIFFImage } from 'geotiff';
import QuickLRU from 'quick-lru';
import { HyperfeaturesError } from '../../errors.js';
import { sum } from '../../maths/matrix.js';
import type { Opener, OpenImage, ReadOptions } from '../decode.js';
import { type ImageFile, readWhole } from '../file.js';
import { checkBytes, checkPixels, type ImageLimits } from '../limits.js';
import { fillMarked } from '../missing.js';
import type { Raster } from '../pixels.js';
import {
  canDecompress,
  compressionOf,
  isNewCompression,
  sampleTypeOf,
  unsupported,
} from './blocks.js';
import { TiffFile } from './directories.js';
import { type PagePlanes, pagesOf } from './pages.js';
import { blocksOf, type OpenPlane, placementOf, readSamples } from './raster.js';

const PHOTOMETRIC = {
  whiteIsZero: 0,
  blackIsZero: 1,
  rgb: 2,
  palette: 3,
  cmyk: 5,
  yCbCr: 6,
  lab: 8,
};
const EXTRA_SAMPLE = { premultiplied: 1, alpha: 2 };

/** Fax codes, old and new JPEG, and WebP. */
const PICTURE_CODECS = [2, 3, 4, 6, 7, 50001];

/** Walking a long stack again for each of its pages would take quadratic time. */
const stacks = new QuickLRU<string, PagePlanes[]>({ maxSize: 4 });

async function knownPages(tiff: TiffFile, { key }: ImageFile): Promise<PagePlanes[]> {
  const pages = (key !== undefined && stacks.get(key)) || (await pagesOf(tiff));
  if (key !== undefined && pages.length > 1) stacks.set(key, pages);
  return pages;
}

/** What a page's channels mean. */
function meaningOf(images: GeoTIFFImage[]) {
  const [{ fileDirectory: tags }] = images;
  const channels = sum(images.map((image) => image.getSamplesPerPixel()));
  const photometric = tags.getValue('PhotometricInterpretation') ?? PHOTOMETRIC.blackIsZero;
  const extras = images.length === 1 ? Array.from(tags.getValue('ExtraSamples') ?? []) : [];
  const extra = extras.findLastIndex((kind) => Object.values(EXTRA_SAMPLE).includes(kind));
  const alphaAt = extra < 0 || extras.length >= channels ? -1 : channels - extras.length + extra;
  return {
    channels,
    photometric,
    alphaAt,
    isPremultiplied: alphaAt >= 0 && extras[extra] === EXTRA_SAMPLE.premultiplied,
    isRgb: photometric === PHOTOMETRIC.rgb && images[0].getSamplesPerPixel() >= 3,
    // A microscope's planes may each have a palette, which only says how to show the channel.
    isStored:
      photometric <= PHOTOMETRIC.rgb || (photometric === PHOTOMETRIC.palette && images.length > 1),
  };
}

type Meaning = ReturnType<typeof meaningOf>;

/** Makes black zero and samples of a few bits fill a byte, and puts straight alpha last. */
function standardise({ data, channels, ceiling = 1 }: Raster, meaning: Meaning): void {
  const { alphaAt, isPremultiplied } = meaning;
  const isInverted = meaning.photometric === PHOTOMETRIC.whiteIsZero;
  const gain = data instanceof Uint8Array ? 255 / ceiling : 1;
  const isAlphaInside = alphaAt >= 0 && alphaAt < channels - 1;
  if (!isInverted && !isPremultiplied && !isAlphaInside && gain === 1) return;
  const white = Number.isFinite(ceiling) ? ceiling : 1;
  for (let at = 0; at < data.length; at += channels) {
    const alpha = alphaAt < 0 ? white : data[at + alphaAt];
    const scale = isPremultiplied && alpha > 0 ? white / alpha : 1;
    let to = at;
    for (let channel = 0; channel < channels; channel++) {
      if (channel === alphaAt) continue;
      const value = Math.min(data[at + channel] * scale, ceiling);
      data[to++] = gain * (isInverted ? white - value : value);
    }
    if (alphaAt >= 0) data[to] = gain * alpha;
  }
}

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
  if (pages.length === 1) checkBytes(file.size, limits);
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
  const withSharp = async () => {
    await blocksOf(opened[0], file, limits);
    return openWithSharp(readWhole(file, limits), planes[0]?.index);
  };
  const image = await openPlanes(opened, { file, limits, withSharp, isAlone: pages.length === 1 });
  if (page !== undefined || pages.length === 1) return image;
  return {
    ...image,
    warning: `Only the first of its ${pages.length} pages was read: add #2 to its name for the next, or list them with listImages`,
  };
}

interface Origin {
  file: ImageFile;
  limits: ImageLimits;
  /** Whether the file has one page. sharp needs the whole file, however many it has. */
  isAlone: boolean;
  withSharp(): Promise<OpenImage>;
}

async function openPlanes(planes: OpenPlane[], origin: Origin): Promise<OpenImage> {
  const { file, limits, withSharp } = origin;
  const images = planes.map(({ image }) => image);
  const [first] = images;
  const tags = first.fileDirectory;
  const type = sampleTypeOf(first);
  const shapes = images.map((one) =>
    [one.getWidth(), one.getHeight(), sampleTypeOf(one).ceiling].join(),
  );
  if (new Set(shapes).size > 1) throw unsupported('channels of several sizes or types');

  const meaning = meaningOf(images);
  const { channels, isRgb, alphaAt } = meaning;
  const placement = placementOf(first, await tags.loadValue('Orientation'));
  const { width, height } = placement;
  checkPixels({ width, height, channels }, limits);

  const marker = tags.getValue('GDAL_NODATA')?.replace('\0', '');
  const noData = marker?.trim() ? Number(marker) : Number.NaN;
  const isGreyOrRgb = channels - Number(alphaAt >= 0) === (isRgb ? 3 : 1);
  const isPicture =
    images.length === 1 && type.Samples !== Float32Array && (isGreyOrRgb || !meaning.isStored);
  if (!meaning.isStored || !images.every(canDecompress)) {
    const compression = compressionOf(first);
    if (!canDecompress(first) && !PICTURE_CODECS.includes(compression))
      throw unsupported(`compression ${compression}`);
    if (!isPicture || !Object.values(PHOTOMETRIC).includes(meaning.photometric)) {
      throw unsupported(
        `compression ${compression} and photometric interpretation ${meaning.photometric} on ${channels} channels of ${type.bits} bits`,
      );
    }
    return withSharp();
  }

  /** Whether sharp would give the same samples. */
  const suitsSharp =
    isPicture &&
    origin.isAlone &&
    Number.isNaN(noData) &&
    !isNewCompression(first) &&
    (type.bits === 8 || (type.bits === 16 && alphaAt < 0));

  async function read(options: ReadOptions = {}): Promise<Raster> {
    const hasProfile = tags.hasTag('ICCProfile') && !options.isExact;
    if (suitsSharp && (options.size || hasProfile)) return (await withSharp()).read(options);
    const absent = options.isExact ? 0 : noData;
    const samples = await readSamples(planes, channels, { file, limits, type, placement, absent });
    const raster = { ...samples, width, height, isRgb, alpha: alphaAt >= 0, ceiling: type.ceiling };
    if (!options.isExact) fillMarked(raster, noData, alphaAt);
    standardise(raster, meaning);
    return raster;
  }
  return { width, height, isOrdinary: isGreyOrRgb && type.Samples === Uint8Array, read };
}

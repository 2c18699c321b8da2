// Assembles the strips or tiles of a page's planes into one upright raster.

import type { GeoTIFFImage } from 'geotiff';
import type { Samples } from '../../backend/backend.js';
import { sum } from '../../base/matrix.js';
import type { ImageFile } from '../file.js';
import { checkBytes, checkPixels, type ImageLimits } from '../limits.js';
import type { Size } from '../pixels.js';
import { blockDecoder, samplesInBlock } from './blocks.js';
import { COMPRESSION, compressionOf } from './compressions.js';
import type { Numbers, SampleType } from './samples.js';

/** A plane's directory, and how many planes of its size lie between that one's data and its own. */
export interface OpenPlane {
  image: GeoTIFFImage;
  skip?: number;
}

/** Where a stored pixel goes: at `origin`, plus a step for each column and for each row. */
interface Placement extends Size {
  origin: number;
  across: number;
  down: number;
}

/** Orientations are numbered as in EXIF: from 5 on, rows are shown as columns. */
export function placementOf(image: GeoTIFFImage, orientation = 1): Placement {
  const [columns, rows] = [image.getWidth(), image.getHeight()];
  const isTurned = [5, 6, 7, 8].includes(orientation);
  const [width, height] = isTurned ? [rows, columns] : [columns, rows];
  const right = [2, 3, 6, 7].includes(orientation) ? -1 : 1;
  const below = [3, 4, 7, 8].includes(orientation) ? -width : width;
  const origin = (right < 0 ? width - 1 : 0) + (below < 0 ? (height - 1) * width : 0);
  return {
    width,
    height,
    origin,
    across: isTurned ? below : right,
    down: isTurned ? right : below,
  };
}

/** Where a plane's blocks are. It refuses a file that is cut short, before any work. */
export async function blocksOf(
  { image, skip = 0 }: OpenPlane,
  file: ImageFile,
  limits: ImageLimits,
) {
  const kind = image.isTiled ? 'Tile' : 'Strip';
  const listed = async (tag: 'Offsets' | 'ByteCounts') =>
    Array.from((await image.fileDirectory.loadValue(`${kind}${tag}`)) ?? [], Number);
  const [offsets, lengths] = [await listed('Offsets'), await listed('ByteCounts')];
  const total = sum(lengths);
  const blocks = offsets.map((offset, index) => ({
    start: offset + skip * total,
    length: lengths[index] ?? (offsets[index + 1] ?? file.size) - offset, // Old writers list none.
  }));
  // GDAL and slide scanners omit empty blocks. In other files, an empty block means an interrupted
  // write.
  const maySkip = image.isTiled || image.fileDirectory.hasTag('GeoKeyDirectory');
  const isWhole = blocks.every(
    ({ start, length }) => (length > 0 || maySkip) && start + length <= file.size,
  );
  if (!isWhole || (skip > 0 && compressionOf(image) !== COMPRESSION.none))
    throw new Error('it is cut short');
  checkBytes(total, limits);
  return blocks;
}

/** Copies `count` pixels of `samples` each from a block, to places `step` apart. */
function copyRow(
  from: Numbers,
  count: number,
  samples: number,
  to: Samples['data'],
  start: number,
  step: number,
) {
  if (step === samples) return to.set(from, start);
  for (let sample = 0; sample < samples; sample++) {
    for (let pixel = 0, at = start + sample; pixel < count; pixel++, at += step) {
      to[at] = from[pixel * samples + sample];
    }
  }
}

interface Assembly {
  file: ImageFile;
  limits: ImageLimits;
  type: SampleType;
  placement: Placement;
  /** What a sparse file's absent blocks hold. */
  absent: number;
}

async function copyPlane(plane: OpenPlane, assembly: Assembly, out: Samples, first: number) {
  const { image } = plane;
  const { file, limits, type, placement } = assembly;
  const [width, height] = [image.getWidth(), image.getHeight()];
  const [blockWidth, blockHeight] = [image.getTileWidth(), image.getTileHeight()];
  const samples = samplesInBlock(image);
  checkPixels({ width: blockWidth, height: blockHeight, channels: samples }, limits);
  if (!(blockWidth > 0 && blockHeight > 0)) throw new Error('its tiles have no size');
  const blocks = (await blocksOf(plane, file, limits)).values();
  const decode = await blockDecoder(image, type);

  for (let channel = first; channel < first + image.getSamplesPerPixel(); channel += samples) {
    for (let top = 0; top < height; top += blockHeight) {
      for (let left = 0; left < width; left += blockWidth) {
        const [rows, count] = [
          Math.min(blockHeight, height - top),
          Math.min(blockWidth, width - left),
        ];
        const block = blocks.next().value;
        if (!block) throw new Error('it lists too few strips or tiles');
        const line = blockWidth * samples;
        const numbers =
          block.length > 0
            ? await decode(file.read(block.start, block.length), rows)
            : new type.Samples(rows * line).fill(assembly.absent);
        for (let row = 0; row < rows; row++) {
          const pixel = placement.origin + (top + row) * placement.down + left * placement.across;
          const from = numbers.subarray(row * line, row * line + count * samples);
          const step = placement.across * out.channels;
          copyRow(from, count, samples, out.data, pixel * out.channels + channel, step);
        }
      }
    }
  }
}

/** The samples of all the planes, interleaved. */
export async function readSamples(planes: OpenPlane[], channels: number, assembly: Assembly) {
  const { width, height } = assembly.placement;
  const out = { data: new assembly.type.Samples(width * height * channels), channels };
  let first = 0;
  for (const plane of planes) {
    await copyPlane(plane, assembly, out, first);
    first += plane.image.getSamplesPerPixel();
  }
  return out;
}

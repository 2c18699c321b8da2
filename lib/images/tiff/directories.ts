// A TIFF is a chain of directories, each of which describes one image. geotiff parses them.

import { GeoTIFF, GeoTIFFImage } from 'geotiff';
import { HyperfeaturesError } from '../../base/errors.js';

/** Gives fewer bytes where the file ends. */
export type ReadRange = (start: number, length: number) => Buffer | Promise<Buffer>;

/** The fields that tell a stack's planes from its thumbnails. */
export interface Directory {
  /** Its place in the chain, from 0. */
  index: number;
  offset: number;
  width: number;
  height: number;
  /** The samples in a pixel. */
  samples: number;
  isTiled: boolean;
  /** Whether the file calls it a reduced copy, or a transparency mask, of another image. */
  isAuxiliary: boolean;
  /**
   * ImageDescription, in which programs record a stack's layout. Truncated in all but the first.
   */
  description: string;
}

export interface Chain {
  directories: Directory[];
  /** Whether the chain goes on into bytes that are missing or damaged. */
  isCut: boolean;
}

/** Bits of NewSubfileType, and the value of the older SubfileType. */
const [REDUCED_OR_MASK, OLD_REDUCED] = [0b101, 2];

/** Enough for an array's shape and axes. Microscopes write kilobytes about every frame. */
const DESCRIPTION_START = 200;

/** The bytes of a directory's count of fields, of one field, and of a field's count of values. */
const SIZES = { classic: [2, 12, 4], big: [8, 20, 8] };

/** An array of this many values is cheap to allocate, whatever the file holds. */
const FEW_VALUES = 2 ** 20;

export class TiffFile {
  private constructor(
    private readonly tiff: GeoTIFF,
    private readonly read: ReadRange,
  ) {}

  static async open(read: ReadRange): Promise<TiffFile> {
    const copyOf = async ({ offset, length }: { offset: number; length: number }) =>
      new Uint8Array(await read(offset, length)).buffer;
    const source = { fetch: (slices: never[]) => Promise.all(slices.map(copyOf)) };
    const tiff = await GeoTIFF.fromSource(source as unknown as GeoTIFF['source']);
    // geotiff reads lazily loaded arrays as little-endian, so a big-endian file must load them
    // eagerly.
    tiff.parser.eager = !tiff.littleEndian;
    return new TiffFile(tiff, read);
  }

  /** geotiff allocates as many values as a field claims, and a failed allocation ends the thread. */
  async #checkCounts(offset: number): Promise<void> {
    const { bigTiff, littleEndian } = this.tiff;
    const [headBytes, fieldBytes, countBytes] = SIZES[bigTiff ? 'big' : 'classic'];
    const numberIn = (bytes: Uint8Array) =>
      (littleEndian ? bytes.toReversed() : bytes).reduce((number, byte) => 256 * number + byte, 0);
    const length = fieldBytes * numberIn(await this.read(offset, headBytes));
    const fields = await this.read(offset + headBytes, length);
    for (let at = 4; at + countBytes <= fields.length; at += fieldBytes) {
      const count = numberIn(fields.subarray(at, at + countBytes));
      if (count > FEW_VALUES && (await this.read(count - 1, 1)).length === 0) {
        throw new Error('a field is longer than the file');
      }
    }
  }

  async imageAt(offset: number): Promise<GeoTIFFImage> {
    await this.#checkCounts(offset);
    const { parser, littleEndian, source } = this.tiff;
    return new GeoTIFFImage(await parser.parseFileDirectoryAt(offset), littleEndian, false, source);
  }

  /** geotiff's own walk never ends on a chain that loops. */
  async readChain(): Promise<Chain> {
    const chain: Chain = { directories: [], isCut: false };
    const seen = new Set([0]);
    for (let offset = this.tiff.firstIFDOffset; !seen.has(offset);) {
      seen.add(offset);
      const index = chain.directories.length;
      const image = await this.imageAt(offset).catch((error) => {
        if (error instanceof HyperfeaturesError) throw error; // The storage failed, and not the file.
      });
      if (!image?.getWidth() || !image.getHeight()) return { ...chain, isCut: true };
      const tags = image.fileDirectory;
      const description = `${(await tags.loadValue('ImageDescription').catch(() => '')) ?? ''}`;
      chain.directories.push({
        index,
        offset,
        width: image.getWidth(),
        height: image.getHeight(),
        samples: image.getSamplesPerPixel(),
        isTiled: image.isTiled,
        description: index === 0 ? description : description.slice(0, DESCRIPTION_START),
        isAuxiliary:
          ((tags.getValue('NewSubfileType') ?? 0) & REDUCED_OR_MASK) !== 0 ||
          tags.getValue('SubfileType') === OLD_REDUCED,
      });
      offset = tags.nextIFDByteOffset;
    }
    return chain;
  }
}

export interface Plane extends Directory {
  /**
   * A very large stack may have one directory for all its planes. This is the plane's index in it.
   */
  skip?: number;
}

/** A plane is undefined if the file should have it, and does not. */
export type PagePlanes = (Plane | undefined)[];

/** A stack that claims more planes than this has a damaged description. */
export const MAX_PLANES = 2 ** 20;

// The data that cases draw on. Each piece is made when it is first asked for, and then kept.

import path from 'node:path';
import type { Box, TrainOptions } from 'hyperfeatures';
import { denseSift, type Matrix } from 'hyperfeatures/kernels';
import { range, takeRows, zeros } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { joined } from '../harness/quality.ts';
import { fitted, nameOfSize, type Picture, pictureOf, type Size, WORKING_SIZE } from './images.ts';
import { type Trained, trainModel } from './models.ts';

/** One run covers about this many pixels, so large sizes use fewer images. */
const PIXELS_IN_A_RUN = 4e6;

export class Workload {
  readonly #made = new Map<string, Promise<unknown>>();

  /** The images as they were found. */
  readonly files: string[];
  /** A folder that is deleted at the end. */
  readonly scratch: string;
  private readonly ownMatrix?: Matrix;

  constructor(files: string[], scratch: string, ownMatrix?: Matrix) {
    this.files = files;
    this.scratch = scratch;
    this.ownMatrix = ownMatrix;
  }

  /** The images as 8-bit pixels of one size. */
  pictures(size: Size, colour: 'grey' | 'rgb'): Promise<Picture[]> {
    return this.#eachImage(`${colour} pixels`, size, async (file) => {
      const image = await fitted(file, size);
      return pictureOf(colour === 'grey' ? image.toColourspace('b-w') : image);
    });
  }

  /** The images as JPEG files of one size, up to some pixels in all. */
  jpegs(size: Size, pixels = PIXELS_IN_A_RUN): Promise<string[]> {
    const write = async (file: string, index: number) => {
      const copy = path.join(this.scratch, `${nameOfSize(size)}-${index}.jpg`);
      await (await fitted(file, size)).jpeg({ quality: 90 }).toFile(copy);
      return copy;
    };
    return this.#eachImage('JPEG files', size, write, pixels);
  }

  /**
   * Up to `count` rows of the user's matrix, or else of the images' SIFT descriptors, in a fixed
   * random order. A narrower row is the start of one, and a wider row runs on into the next ones.
   */
  async rows(count: number, width?: number): Promise<Matrix> {
    const source = await this.#once('rows', async () => {
      const matrix = this.ownMatrix ?? (await this.#descriptors());
      return takeRows(matrix, new Random(0).shuffle(range(matrix.rows)));
    });
    const { data, rows, cols } = zeros(Math.min(count, source.rows), width ?? source.cols);
    for (let row = 0; row < rows; row++) {
      for (let col = 0; col < cols; col++) {
        data[row * cols + col] = source.data[(row * source.cols + col) % source.data.length];
      }
    }
    return { data, rows, cols };
  }

  /** A model trained on the images, each of which has any `boxes`. */
  model(options: TrainOptions, boxes?: Box[]): Promise<Trained> {
    const file = path.join(this.scratch, `model-${this.#made.size}.safetensors`);
    return this.#once(JSON.stringify(options), () =>
      trainModel(
        this.files.map((image) => ({ image, boxes })),
        options,
        file,
      ),
    );
  }

  async #descriptors(): Promise<Matrix> {
    const pictures = await this.pictures(WORKING_SIZE, 'grey');
    const parts = await Promise.all(pictures.map((picture) => denseSift(picture)));
    const data = joined(parts.map(({ descriptors }) => descriptors.data));
    const { cols } = parts[0].descriptors;
    return { data, rows: data.length / cols, cols };
  }

  #eachImage<T>(
    name: string,
    size: Size,
    make: (file: string, index: number) => Promise<T>,
    pixels = PIXELS_IN_A_RUN,
  ) {
    const files = this.files.slice(0, Math.ceil(pixels / (size.width * size.height)));
    return this.#once(`${name} ${nameOfSize(size)} ${pixels}`, () => Promise.all(files.map(make)));
  }

  #once<T>(key: string, make: () => Promise<T>): Promise<T> {
    return this.#made.getOrInsertComputed(key, make) as Promise<T>;
  }
}

// How often an edited copy finds its original first, among the photographs of three data sets.

import path from 'node:path';
import { listImages, train } from 'hyperfeatures';
import sharp from 'sharp';
import { argMax, range } from '../../dist/base/matrix.js';
import { EDITS, edited } from '../data/edits.ts';
import { type Experiment, each, percent, table } from './shared.ts';

const LISTS = ['voc2005/*.csv', 'scenes15/*', 'msrc/*.csv'];

/** One photograph in this many is copied, in every way. */
const EVERY = 4;

const HASH = { side: 32, frequencies: 8 };

/** pHash: whether each of the lowest 8 x 8 cosines of a 32 x 32 thumbnail is above their median. */
async function perceptualHash(image: string | Buffer): Promise<Float32Array> {
  const { side, frequencies } = HASH;
  const pixels = await sharp(image)
    .greyscale()
    .resize(side, side, { fit: 'fill' })
    .raw()
    .toBuffer();
  const waves = range(frequencies).map((k) =>
    range(side).map((at) => Math.cos((Math.PI * k * (at + 0.5)) / side)),
  );
  const cosines = Float32Array.from(
    waves.flatMap((down) =>
      waves.map((across) =>
        pixels.reduce(
          (total, value, at) => total + value * down[Math.floor(at / side)] * across[at % side],
          0,
        ),
      ),
    ),
  );
  const median = cosines.toSorted()[cosines.length / 2];
  // With bits of ±1, the largest dot product is the least Hamming distance.
  return cosines.map((value) => (value >= median ? 1 : -1));
}

function dot(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += a[at] * b[at];
  return total;
}

/** Whether two files hold one photograph: their thumbnails differ by no more than JPEG's noise. */
async function areTwins(a: string, b: string): Promise<boolean> {
  const [first, second] = await each([a, b], (file) =>
    sharp(file).greyscale().resize(64, 64, { fit: 'fill' }).raw().toBuffer(),
  );
  return (
    first.reduce((total, value, at) => total + Math.abs(value - second[at]), 0) < 2 * first.length
  );
}

export const findDuplicates: Experiment = async ({ data, seeds }) => {
  const files: string[] = [];
  const lists = LISTS.flatMap((list) =>
    ['train', 'test'].map((part) => path.join(data, list.replace('*', part))),
  );
  for await (const { image } of listImages(lists)) files.push(image as string);
  const originals = range(files.length).filter((index) => index % EVERY === 0);

  const model = await train(files, { preset: 'search', seed: seeds[0] });
  const methods = [(image: string | Buffer) => model.encode(image), perceptualHash];
  const catalogues = await each(methods, (describe) => each(files, describe));
  const rows = await each(Object.entries(EDITS), async ([name, edit]) => {
    const found = methods.map(() => 0);
    for (const original of originals) {
      const copy = await edited(files[original], edit);
      for (const [method, describe] of methods.entries()) {
        const vector = await describe(copy).catch(() => undefined);
        const first = vector && argMax(catalogues[method].map((other) => dot(vector, other)));
        if (
          first === original ||
          (first !== undefined && (await areTwins(files[first], files[original])))
        )
          found[method]++;
      }
    }
    return [name, ...found.map((count) => percent(count / originals.length, 1))];
  });
  await model.close();
  return `${originals.length} copies of each kind, among ${files.length} photographs.\n\n${table(['edit', 'search', 'pHash'], rows)}`;
};

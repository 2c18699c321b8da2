// Finds the examples that are the same image, so that no split can part them.

import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import path from 'node:path';
import { groupBy } from '../annotations/grouping.js';
import { bytesOf } from '../formats/safetensors.js';
import type { Example } from '../images/example.js';
import { isFeatureMaps } from '../images/feature-maps.js';
import type { ImageLimits } from '../images/limits.js';
import { type FilePart, type ImageSource, isFilePart } from '../images/pixels.js';
import { defineImageTask, mapImages } from '../images/stream.js';
import type { Run } from '../training.js';

/**
 * How many bytes from the middle of an image each round compares, beside its size. Only images that
 * are still alike go on, so few are read whole, even where all have one size.
 */
const PROBES = [0, 4096, Number.POSITIVE_INFINITY];

/** A file is hashed in pieces of this size, so that a large one takes no more memory. */
const CHUNK_BYTES = 2 ** 20;

/** The size, and then the `probe` bytes in the middle, in pieces. */
function* piecesOf(
  size: number,
  probe: number,
  read: (start: number, length: number) => Uint8Array,
) {
  yield `${size};`;
  const length = Math.min(probe, size);
  const start = Math.floor((size - length) / 2);
  for (let done = 0; done < length; done += CHUNK_BYTES) {
    yield read(start + done, Math.min(CHUNK_BYTES, length - done));
  }
}

function* piecesOfFile(image: string | FilePart, probe: number, limits: ImageLimits) {
  const {
    file,
    start = 0,
    size,
  }: Partial<FilePart> & { file: string } = isFilePart(image) ? image : { file: image };
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK); // A pipe would block.
  try {
    const bytes = size ?? fstatSync(descriptor).size;
    if (bytes === 0 || bytes > limits.maxFileBytes) throw new Error('It will be skipped');
    yield* piecesOf(bytes, probe, (from, length) => {
      const piece = Buffer.allocUnsafe(length);
      return piece.subarray(0, readSync(descriptor, piece, 0, length, start + from));
    });
  } finally {
    closeSync(descriptor);
  }
}

const piecesOfMemory = (bytes: Uint8Array, probe: number) =>
  piecesOf(bytes.length, probe, (start, length) => bytes.subarray(start, start + length));

/** A file gives the same pieces on disk, in a tar and in memory. */
function* piecesOfImage(image: ImageSource, probe: number, limits: ImageLimits) {
  if (typeof image === 'string' || isFilePart(image))
    return yield* piecesOfFile(image, probe, limits);
  if (ArrayBuffer.isView(image)) return yield* piecesOfMemory(image, probe);
  for (const { data, width, height } of isFeatureMaps(image) ? image.maps : [image]) {
    yield `${width}x${height};`;
    yield* piecesOfMemory(bytesOf(data), probe);
  }
}

const fingerprint = defineImageTask(
  import.meta.url,
  'fingerprint',
  async (_, { image }, { probe, limits }: { probe: number; limits: ImageLimits }) => {
    const hash = createHash('sha256');
    try {
      for (const piece of piecesOfImage(image, probe, limits)) hash.update(piece);
    } catch {
      return undefined; // An image that cannot be read is skipped and named when it is decoded.
    }
    return hash.digest('base64');
  },
);

/** For each example, the index of the first that is the same image, by its path or by its bytes. */
export async function findOriginals(run: Run, examples: Example[]): Promise<number[]> {
  const places = examples.map(({ image }) =>
    typeof image === 'string' ? path.resolve(image) : image,
  );
  const byPlace = [...groupBy(examples.keys(), (index) => places[index]).values()];
  let alike = [byPlace];
  for (const probe of PROBES) {
    const candidates = alike.flat();
    const images = candidates.map(([index]) => examples[index].image);
    const prints: (string | undefined)[] = [];
    for await (const { index, outcome } of mapImages(run.job, fingerprint, images, {
      probe,
      limits: run.limits,
    })) {
      run.progress('looking for copies', index + 1, images.length);
      prints.push(outcome.failure ? undefined : outcome.value);
    }
    const groups = groupBy(candidates, (_, index) => prints[index] ?? index);
    alike = [...groups.values()].filter((group) => group.length > 1);
  }

  const originals: number[] = [];
  for (const copies of [...byPlace, ...alike.map((group) => group.flat())]) {
    for (const index of copies) originals[index] = copies[0];
  }
  return originals;
}

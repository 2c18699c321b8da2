// Finds the examples that are the same image, so that no split can part them.

import { createHash } from 'node:crypto';
import path from 'node:path';
import { bytesOf } from '../base/bytes.js';
import { groupBy } from '../base/collections.js';
import { openImage, stackOf } from '../images/decode.js';
import type { Example } from '../images/example.js';
import { isFeatureMaps } from '../images/feature-maps.js';
import { type ImageFile, openFile } from '../images/file.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageOperation, mapImages } from '../images/operations.js';
import { type ImageSource, isFilePart } from '../images/pixels.js';
import type { Run } from '../images/run.js';

/**
 * How many bytes from the middle of an image each round compares, beside its size. Only images that
 * are still alike go on, so few are read whole, even where all have one size.
 */
const PROBES = [0, 4096, Number.POSITIVE_INFINITY];

/** A file is hashed in pieces of this size, so that a large one takes no more memory. */
const CHUNK_BYTES = 2 ** 20;

/** The size, and then the `probe` bytes in the middle, in pieces. */
function* piecesOf({ size, read }: ImageFile, probe: number) {
  yield `${size};`;
  const length = Math.min(probe, size);
  const start = Math.floor((size - length) / 2);
  for (let done = 0; done < length; done += CHUNK_BYTES) {
    yield read(start + done, Math.min(CHUNK_BYTES, length - done));
  }
}

/** A file gives the same pieces on disk, in a tar and in memory. */
async function* piecesOfImage(
  image: ImageSource,
  probe: number,
  limits: ImageLimits,
): AsyncGenerator<string | Uint8Array> {
  const { stack, page } = stackOf(image);
  if (typeof stack !== 'string' && !isFilePart(stack) && !ArrayBuffer.isView(stack)) {
    for (const { data, width, height } of isFeatureMaps(stack) ? stack.maps : [stack]) {
      yield `${width}x${height};`;
      yield* piecesOf(openFile(bytesOf(data)), probe);
    }
  } else if (page === undefined) {
    const file = openFile(stack, 0);
    if (file.size === 0 || file.size > limits.maxFileBytes) throw new Error('It will be skipped');
    yield* piecesOf(file, probe);
  } else if (Number.isFinite(probe)) {
    yield `#${page};`;
    yield* piecesOf(openFile(stack, 0), probe);
  } else {
    // Each page would otherwise read its whole stack.
    yield bytesOf((await (await openImage(image, limits)).read({ isExact: true })).data);
  }
}

const fingerprint = defineImageOperation(
  import.meta.url,
  'fingerprint',
  async (_, { image }, { probe, limits }: { probe: number; limits: ImageLimits }) => {
    const hash = createHash('sha256');
    try {
      for await (const piece of piecesOfImage(image, probe, limits)) hash.update(piece);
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

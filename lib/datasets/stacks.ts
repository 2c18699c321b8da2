// Lists each page of a TIFF stack as an image of its own.

import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { types } from 'node:util';
import { HyperfeaturesError } from '../base/errors.js';
import { clamp } from '../base/matrix.js';
import type { Example } from '../images/example.js';
import { openFile } from '../images/file.js';
import { formatOf, mayBeStack, SIGNATURE_BYTES } from '../images/formats.js';
import { nameOfPage, onDisk } from '../images/names.js';
import { type FilePart, type ImageInput, isFilePart } from '../images/pixels.js';
import type { ReadRange } from '../images/tiff/directories.js';
import { batches } from '../runtime/batches.js';
import { sharedCopy } from '../runtime/shared.js';
import { failThread } from '../runtime/thread.js';

/** How many files are probed concurrently, to hide a network file system's latency. */
const FILES_AT_ONCE = 16;

/** Most files have their first directory, or else their second, within one read of this size. */
const READ_BYTES = 2 ** 12;

async function countIn(read: ReadRange): Promise<number> {
  if (formatOf(await read(0, SIGNATURE_BYTES)) !== 'tiff') return 1;
  const { countPages } = await import('../images/tiff/pages.js').catch(failThread);
  return countPages(read);
}

async function countOnDisk({ file, start = 0, size }: Partial<FilePart> & { file: string }) {
  await using handle = await open(onDisk(file), constants.O_RDONLY | constants.O_NONBLOCK);
  const end = size ?? (await handle.stat()).size;
  let last = { from: 0, bytes: Buffer.alloc(0) };
  return await countIn(async (from, length) => {
    const wanted = clamp(length, 0, end - from);
    if (from < last.from || from + wanted > last.from + last.bytes.length) {
      const room = Buffer.allocUnsafe(Math.max(wanted, READ_BYTES));
      const { bytesRead } = await handle.read(room, 0, room.length, start + from);
      last = { from, bytes: room.subarray(0, bytesRead) };
    }
    return last.bytes.subarray(from - last.from, from - last.from + wanted);
  });
}

/** An unreadable file counts as one image, and its error is reported when it is decoded. */
async function countPagesOf(image: ImageInput): Promise<number> {
  try {
    if (typeof image === 'string') return await countOnDisk({ file: image });
    if (isFilePart(image)) return await countOnDisk(image);
    if (!types.isUint8Array(image)) return 1;
    return await countIn(openFile(image).read);
  } catch (error) {
    if (error instanceof HyperfeaturesError && error.code === 'THREAD_FAILED') throw error;
    return 1;
  }
}

function isWorthOpening({ image, name }: Example): boolean {
  const known = name ?? image;
  return typeof known !== 'string' || mayBeStack(known);
}

/** Returns a function from a page's number to that page. Undefined unless the image is a stack. */
async function pagerOf(image: ImageInput | undefined, name?: string) {
  if (image === undefined || !isWorthOpening({ image, name })) return undefined;
  const count = await countPagesOf(image);
  if (count === 1) return undefined;
  const stack = types.isUint8Array(image) ? sharedCopy(image) : (image as string | FilePart);
  const pageAt = (page: number) =>
    typeof stack === 'string' ? nameOfPage(stack, page) : { stack, page };
  return { count, pageAt };
}

/**
 * Expands a stack into its pages. A stack of masks is paired page by page, and all else is shared.
 */
export async function pagesOfExample(example: Example): Promise<Example[]> {
  const { image, name, mask } = example;
  const images = await pagerOf(image, name);
  if (!images) return [example];
  const masks = await pagerOf(mask);
  const problem = `it has ${masks?.count} pages, and its stack has ${images.count}`;
  const maskAt = (page: number) =>
    masks?.count === images.count
      ? masks.pageAt(page)
      : { file: typeof mask === 'string' ? mask : '', start: 0, size: 0, problem };
  return Array.from({ length: images.count }, (_, index) => ({
    ...example,
    image: images.pageAt(index + 1),
    ...(name !== undefined && { name: nameOfPage(name, index + 1) }),
    ...(masks && { mask: maskAt(index + 1) }),
  }));
}

export async function* withPages(examples: AsyncIterable<Example>): AsyncGenerator<Example> {
  for await (const batch of batches(examples, () => FILES_AT_ONCE)) {
    const pages = batch.some(isWorthOpening) ? await Promise.all(batch.map(pagesOfExample)) : batch;
    for (const example of pages.flat()) yield example;
  }
}

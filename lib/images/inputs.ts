import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import path from 'node:path';
import { HyperfeaturesError, invalid } from '../errors.js';
import type { AnyIterable } from '../runtime/job.js';
import { type Example, exampleOf } from './example.js';
import { matchGlob, readTar, walkFolder } from './folders.js';
import { extensionOf, hasImageExtension, isArchive } from './formats.js';
import type { ImageInput } from './pixels.js';
import { pathOf } from './source.js';

/**
 * Where images come from. A string is an image, a folder (sub-folder names are labels), a glob, a
 * list, a tar shard, a COCO or Pascal VOC file, or `-` for paths on stdin. An iterable may mix those with buffers, pixels and examples.
 */
export type Inputs = string | URL | AnyIterable<ImageInput | Example>;

const lists = () => import('./lists.js');
const annotations = () => import('../annotations/files.js');

async function* examplesAt(name: string, isOneOfMany: boolean): AsyncGenerator<Example> {
  if (name === '-') return yield* (await lists()).readLines(process.stdin, (line) => line);

  const status = await stat(name).catch(() => undefined);
  const extension = extensionOf(name);
  if (status?.isDirectory()) {
    // In `train cats/ dogs/` the folders themselves are the labels.
    yield* walkFolder(
      name,
      isOneOfMany ? path.basename(path.resolve(name)).normalize() : undefined,
    );
  } else if (status && (extension === 'csv' || extension === 'tsv')) {
    yield* (await lists()).readList(name);
  } else if (status && extension === 'txt') {
    const { readLines, resolveFrom } = await lists();
    yield* readLines(createReadStream(name), (line) =>
      resolveFrom(path.dirname(name), line.trim()),
    );
  } else if (status && isArchive(name)) {
    yield* readTar(name);
  } else if (status && extension === 'json') {
    yield* await (await annotations()).readCoco(name);
  } else if (status && extension === 'xml') {
    yield await (await annotations()).readVoc(name);
  } else if (status) {
    yield { image: name };
  } else {
    let matches = 0;
    for await (const example of matchGlob(name)) {
      matches++;
      yield example;
    }
    if (matches > 0) return;
    // One missing image among many is skipped and named, as any other bad image is.
    if (isOneOfMany && hasImageExtension(name) && !name.includes('*')) return yield { image: name };
    throw new HyperfeaturesError('INPUT_NOT_FOUND', `No file or folder matches ${name}`);
  }
}

export function checkIterable(inputs: unknown): void {
  const isIterable = Symbol.iterator in Object(inputs) || Symbol.asyncIterator in Object(inputs);
  if (isIterable && !ArrayBuffer.isView(inputs)) return;
  throw invalid('the input', 'a path, or an iterable of images', inputs, 'INVALID_DATA');
}

/** Whether listing the inputs again gives the same images: not so for stdin or a generator. */
export const isRepeatable = (inputs: Inputs) =>
  Array.isArray(inputs)
    ? !inputs.includes('-')
    : inputs instanceof URL || (typeof inputs === 'string' && inputs !== '-');

/**
 * Lists images without reading them, as a stream.
 *
 * @example
 * for await (const { image, label } of listImages('photos/')) console.log(image, label);
 */
export async function* listImages(inputs: Inputs): AsyncGenerator<Example> {
  if (typeof inputs === 'string' || inputs instanceof URL) {
    return yield* examplesAt(pathOf(inputs), false);
  }
  checkIterable(inputs);
  const isOneOfMany = !(Array.isArray(inputs) && inputs.length === 1);
  for await (const item of inputs) {
    if (typeof item === 'string' || item instanceof URL)
      yield* examplesAt(pathOf(item), isOneOfMany);
    else yield exampleOf(item);
  }
}

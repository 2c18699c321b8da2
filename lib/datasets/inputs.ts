import { createReadStream } from 'node:fs';
import path from 'node:path';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { findFormat } from '../formats/tables/index.js';
import { filesOf } from '../formats/tables/record.js';
import { type Example, exampleOf } from '../images/example.js';
import { extensionOf, hasImageExtension, isArchive } from '../images/formats.js';
import { onDisk, splitPage, statOf } from '../images/names.js';
import type { ImageInput } from '../images/pixels.js';
import { pathOf } from '../images/source.js';
import type { AnyIterable } from '../runtime/job.js';
import { matchGlob, readTar, walkFolder } from './folders.js';
import { readLines } from './lines.js';
import { MemberFinder } from './members.js';
import { nameWithSplit, parseDatasetName, type Split } from './splits.js';
import { pagesOfExample, withPages } from './stacks.js';

/**
 * Where images come from. A string is an image, a folder (sub-folder names are labels), a glob, a
 * list, a tar shard, a COCO, LabelMe or Pascal VOC file, a YOLO `data.yaml`, or `-` for paths on
 * stdin. An iterable may mix those with buffers, pixels and examples.
 */
export type Inputs = string | URL | AnyIterable<ImageInput | Example>;

const lists = () => import('./lists.js');

async function* linesAt(name: string): AsyncGenerator<Example> {
  if (name === '-') {
    for await (const image of readLines(process.stdin, 'stdin')) yield { image };
    return;
  }
  const { resolveFrom } = await lists();
  for await (const line of readLines(createReadStream(onDisk(name)), name)) {
    yield { image: resolveFrom(path.dirname(name), line.trim()) };
  }
}

async function* annotatedAt(name: string): AsyncGenerator<Example> {
  if (extensionOf(name) === 'xml') {
    yield (await import('./annotations/voc.js')).readVoc(name);
    return;
  }
  const [{ readCoco }, { readLabelMe }] = await Promise.all([
    import('./annotations/coco.js'),
    import('./annotations/labelme.js'),
  ]);
  const examples = (await readCoco(name)) ?? (await readLabelMe(name));
  if (!examples) {
    const message = `${name} is not a COCO file, with "images", or a LabelMe file, with "shapes"`;
    throw new HyperfeaturesError('INVALID_ANNOTATION', message);
  }
  yield* [examples].flat();
}

/** The examples of a file that lists or holds images. Undefined for any other file. */
async function contentsOf(name: string): Promise<AsyncIterable<Example> | undefined> {
  const extension = extensionOf(name);
  if (extension === 'csv' || extension === 'tsv') return (await lists()).readList(name);
  if (extension === 'txt') return linesAt(name);
  if (extension === 'json' || extension === 'xml') return annotatedAt(name);
  if (findFormat(name) && (await statOf(filesOf(name).rows))) {
    const uses = 'Only a classifier reads it, to train with `encoder` or to be evaluated';
    const message = `${name} is an earlier output. ${uses}. For its images, give ${filesOf(name).rows}`;
    throw new HyperfeaturesError('INVALID_DATA', message);
  }
  return isArchive(name) ? readTar(name) : undefined;
}

/** The names that the first numeric range stands for, padded as a shell would: s-{08..11}.tar. */
function* expandRange(name: string): Generator<string> {
  const [, before, from, to, after] = name.match(/^(.*?)\{(\d{1,9})\.\.(\d{1,9})\}(.*)$/s) ?? [];
  if (!from) return;
  const width = [from, to].some((end) => /^0\d/.test(end)) ? Math.max(from.length, to.length) : 0;
  const step = Number(to) < Number(from) ? -1 : 1;
  for (let number = Number(from); number !== Number(to) + step; number += step) {
    yield `${before}${`${number}`.padStart(width, '0')}${after}`;
  }
}

/** A name that is neither a file nor a folder: a range, a glob, or an image within a file. */
async function* examplesLike(
  name: string,
  isOneOfMany: boolean,
  members: MemberFinder,
): AsyncGenerator<Example> {
  let matches = 0;
  // A range in the file name is expanded here, so that missing files are reported. A range in a
  // folder's name is left to the glob, which also takes labels from the folders.
  for (const one of /\{\d+\.\.\d+\}[^/]*$/.test(name) ? expandRange(name) : []) {
    matches++;
    yield* examplesAt(one, true, members);
  }
  if (matches > 0) return;
  for await (const example of withPages(matchGlob(name))) {
    matches++;
    yield example;
  }
  if (matches > 0) return;

  const member = await members.find({ image: name });
  const { file } = splitPage(name);
  const isWithin = member.image !== name || (file !== name && (await statOf(file)));
  // One missing image among many is skipped and named, as any other bad image is.
  if (!isWithin && !(isOneOfMany && hasImageExtension(file) && !name.includes('*'))) {
    throw new HyperfeaturesError('INPUT_NOT_FOUND', `No file or folder matches ${name}`);
  }
  yield* await pagesOfExample(member);
}

async function* examplesAt(
  name: string,
  isOneOfMany: boolean,
  members: MemberFinder,
): AsyncGenerator<Example> {
  if (name === '-') return yield* withPages(members.findAll(linesAt(name)));
  const dataset = parseDatasetName(name);
  if (dataset && (await statOf(dataset.file))?.isFile()) {
    const { readDataset } = await import('./annotations/yolo-dataset.js');
    return yield* withPages(readDataset(dataset));
  }
  const status = await statOf(name);
  if (!status) return yield* examplesLike(name, isOneOfMany, members);
  if (status.isDirectory()) {
    // In `train cats/ dogs/` the folders themselves are the labels.
    const label = isOneOfMany ? path.basename(path.resolve(name)).normalize() : undefined;
    return yield* withPages(walkFolder(name, label));
  }
  const contents = await contentsOf(name);
  yield* contents ? withPages(members.findAll(contents)) : await pagesOfExample({ image: name });
}

export function checkIterable(inputs: unknown): void {
  const isIterable = Symbol.iterator in Object(inputs) || Symbol.asyncIterator in Object(inputs);
  if (isIterable && !ArrayBuffer.isView(inputs)) return;
  throw invalid('the input', 'a path, or an iterable of images', inputs, 'INVALID_DATA');
}

/** Narrows each YOLO data set among the inputs to one split, unless its name chooses another. */
export function withSplit(inputs: Inputs, split: Split): Inputs {
  if (typeof inputs === 'string' || inputs instanceof URL) return nameWithSplit(inputs, split);
  if (Array.isArray(inputs)) return inputs.map((item) => nameWithSplit(item, split));
  checkIterable(inputs);
  return {
    async *[Symbol.asyncIterator]() {
      for await (const item of inputs) yield nameWithSplit(item, split);
    },
  };
}

/** Whether listing the inputs again gives the same images: not so for stdin or a generator. */
export const isRepeatable = (inputs: Inputs) =>
  Array.isArray(inputs)
    ? !inputs.includes('-')
    : inputs instanceof URL || (typeof inputs === 'string' && inputs !== '-');

/**
 * Lists images lazily, without decoding them. Each page of a stack is one image.
 *
 * @example
 * for await (const { image, label } of listImages('photos/')) console.log(image, label);
 */
export async function* listImages(inputs: Inputs): AsyncGenerator<Example> {
  const items = typeof inputs === 'string' || inputs instanceof URL ? [inputs] : inputs;
  checkIterable(items);
  const isOneOfMany = !(Array.isArray(items) && items.length === 1);
  const members = new MemberFinder();
  try {
    for await (const item of items) {
      const isName = typeof item === 'string' || item instanceof URL;
      yield* isName
        ? examplesAt(pathOf(item), isOneOfMany, members)
        : await pagesOfExample(await members.find(exampleOf(item)));
    }
  } finally {
    await members.close();
  }
}

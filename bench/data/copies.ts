// A folder of the photographs of three data sets, with one edited copy each of some of them.

import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { listImages } from 'hyperfeatures';
import { range } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { EDITS, edited } from './edits.ts';

const LISTS = ['voc2005/*.csv', 'scenes15/*', 'msrc/*.csv'];

export interface Collection {
  folder: string;
  /** The photographs as the data sets have them. */
  sources: string[];
  /** Their files in the folder. */
  originals: string[];
  /** `original` is an index. */
  copies: { file: string; edit: string; original: number }[];
}

export async function listPhotographs(data: string): Promise<string[]> {
  const lists = LISTS.flatMap((list) =>
    ['train', 'test'].map((part) => path.join(data, list.replace('*', part))),
  );
  return Array.fromAsync(listImages(lists), ({ image }) => image as string);
}

/** The edits take turns. An inset's host is another of the photographs. */
export async function writeCopies(
  folder: string,
  sources: string[],
  count: number,
  seed: number,
): Promise<Collection> {
  await mkdir(folder);
  const originals = sources.map((file, index) => path.join(folder, index + path.extname(file)));
  for (const [index, file] of originals.entries()) await copyFile(sources[index], file);

  const random = new Random(seed);
  const edits = Object.keys(EDITS);
  const chosen = random.shuffle(range(sources.length)).slice(0, count);
  const copies = chosen.map((original, turn) => ({
    file: path.join(folder, `${original}-copy.jpg`),
    edit: edits[turn % edits.length],
    original,
  }));
  for (const { file, edit, original } of copies) {
    const other = sources[random.below(sources.length)];
    await writeFile(file, await edited(sources[original], EDITS[edit], { random, other }));
  }
  return { folder, sources, originals, copies };
}

// How many edited copies `duplicates` and imagededup's hashes find, and at what cost.

import { execFileSync } from 'node:child_process';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import { duplicates, train } from 'hyperfeatures';
import sharp from 'sharp';
import { DisjointSets } from '../../dist/base/collections.js';
import { argMax, mean, range } from '../../dist/base/matrix.js';
import { type Collection, listPhotographs, writeCopies } from '../data/copies.ts';
import { EDITS } from '../data/edits.ts';
import { fileAt, inScratch, startCommand } from '../scale/trial.ts';
import { type Experiment, each, percent, table } from './shared.ts';

/** A Python with the packages of bench/peers/imagededup.yml. Without it, the peer is left out. */
const PEER = process.env.HYPERFEATURES_IMAGEDEDUP;
const MAX_THRESHOLD = 16;
/** With wide thresholds a hash's groups merge, and so become few. This many photographs show it. */
const MAX_SOURCES = 50;
const TIMED_IMAGES = 5000;

const askPeer = (python: string, ...words: string[]) =>
  JSON.parse(
    execFileSync(python, [fileAt('../peers/hashes.py'), ...words], {
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    }),
  );

const thumbnails = new Map<string, Promise<Buffer>>();

/** Whether two files hold one photograph: their thumbnails differ by no more than JPEG's noise. */
async function areTwins(...files: string[]): Promise<boolean> {
  const [first, second] = await each(files, (file) =>
    thumbnails.getOrInsertComputed(file, () =>
      sharp(file).greyscale().resize(64, 64, { fit: 'fill' }).raw().toBuffer(),
    ),
  );
  return (
    first.reduce((total, value, at) => total + Math.abs(value - second[at]), 0) < 2 * first.length
  );
}

/** A group is mixed if it comes from two of the data sets' photographs that are not twins. */
async function score({ sources, originals, copies }: Collection, groups: string[][]) {
  const sourceOf = new Map([
    ...originals.map((file, index) => [file, sources[index]] as const),
    ...copies.map(({ file, original }) => [file, sources[original]] as const),
  ]);
  const mixed: string[][] = [];
  for (const group of groups) {
    const [first, ...others] = new Set(group.map((file) => sourceOf.get(file) as string));
    if ((await each(others, (other) => areTwins(first, other))).includes(false))
      mixed.push([first, ...others]);
  }
  const groupOf = new Map(groups.flatMap((group) => group.map((file) => [file, group])));
  const isFound = copies.map(
    ({ file, original }) => groupOf.get(file)?.includes(originals[original]) ?? false,
  );
  const isFirst = copies.map(({ file }, at) => isFound[at] && groupOf.get(file)?.[0] !== file);
  return { isFound, isFirst, mixed, mixedShare: mixed.length / groups.length };
}

function bitsIn(value: number): number {
  let count = 0;
  for (let rest = value; rest !== 0; rest &= rest - 1) count++;
  return count;
}

/** The score of a hash's connected groups, at the widest threshold that mixes at most `maxMixed` of them. */
async function scoreHash(collection: Collection, hashes: Record<string, string>, maxMixed: number) {
  const files = Object.keys(hashes).map((name) => path.join(collection.folder, name));
  const [heads, tails] = [0, 8].map((start) =>
    Int32Array.from(Object.values(hashes), (hex) =>
      Number.parseInt(hex.slice(start, start + 8), 16),
    ),
  );
  const pairsAt: number[][][] = range(MAX_THRESHOLD + 1).map(() => []);
  for (let a = 0; a < files.length; a++) {
    for (let b = 0; b < a; b++)
      pairsAt[bitsIn(heads[a] ^ heads[b]) + bitsIn(tails[a] ^ tails[b])]?.push([a, b]);
  }
  const sets = new DisjointSets();
  let best: (Awaited<ReturnType<typeof score>> & { threshold: number }) | undefined;
  for (const [threshold, pairs] of pairsAt.entries()) {
    for (const [a, b] of pairs) sets.union(a, b);
    const groups = [...Map.groupBy(files, (_, index) => sets.find(index)).values()];
    const result = await score(
      collection,
      groups.filter((group) => group.length > 1),
    );
    if (
      best &&
      (result.mixed.length > maxMixed || result.mixed.some(({ length }) => length > MAX_SOURCES))
    )
      break;
    best = { ...result, threshold };
  }
  return best as NonNullable<typeof best>;
}

/** For each copy, whether the nearest photograph under the preset `search` is its original. */
async function findNearest({ sources, copies }: Collection, seed: number): Promise<boolean[]> {
  const model = await train(sources, { preset: 'search', seed });
  const stored = await each(sources, (file) => model.encode(file));
  const isFound = await each(copies, async ({ file, original }) => {
    const query = await model.encode(file).catch(() => undefined);
    if (!query) return false;
    const products = stored.map((vector) => {
      let total = 0;
      for (let at = 0; at < vector.length; at++) total += vector[at] * query[at];
      return total;
    });
    return areTwins(sources[argMax(products)], sources[original]);
  });
  await model.close();
  return isFound;
}

/** Gives each method's column: its share for each edit, and then its share of mixed groups. */
async function measure(collection: Collection, seed: number): Promise<Record<string, number[]>> {
  const byEdit = (flags: boolean[]) =>
    Object.keys(EDITS).map((edit) =>
      mean(flags.filter((_, at) => collection.copies[at].edit === edit).map(Number)),
    );

  const { groups } = await duplicates(collection.folder, { cache: false, threads: 1 });
  const own = await score(
    collection,
    groups.map(({ paths }) => paths),
  );
  for (const group of own.mixed) console.error(`seed ${seed}, mixed: ${group.join(' ')}`);
  console.error(`seed ${seed}: ${own.mixed.length} of ${groups.length} groups are mixed`);
  const columns: Record<string, number[]> = {
    duplicates: [...byEdit(own.isFound), own.mixedShare],
    'original first': byEdit(own.isFirst),
  };
  for (const [name, hashes] of Object.entries(
    PEER ? askPeer(PEER, 'hash', collection.folder) : {},
  )) {
    const { isFound, mixedShare, threshold } = await scoreHash(
      collection,
      hashes as Record<string, string>,
      own.mixed.length,
    );
    console.error(`seed ${seed}: ${name} within ${threshold} bits`);
    columns[name] = [...byEdit(isFound), mixedShare];
  }
  return { ...columns, 'nearest by `search`': byEdit(await findNearest(collection, seed)) };
}

export const findDuplicates: Experiment = async ({ data, seeds }) => {
  const sources = await listPhotographs(data);
  const count = Math.floor(sources.length / 2);
  const runs = await each(seeds, (seed) =>
    inScratch(async (scratch) =>
      measure(await writeCopies(path.join(scratch, 'photos'), sources, count, seed), seed),
    ),
  );
  const methods = Object.keys(runs[0]);
  const rows = [...Object.keys(EDITS), 'mixed groups'].map((name, row) => [
    name,
    ...methods.map((method) =>
      row in runs[0][method] ? percent(mean(runs.map((run) => run[method][row])), 1) : '',
    ),
  ]);
  return `${count} copies among ${sources.length} photographs.\n\n${table(['edit', ...methods], rows)}`;
};

export const timeDuplicates: Experiment = async ({ data, seeds }) => {
  const sources = await listPhotographs(data);
  const rows = await each(seeds, (seed) =>
    inScratch(async (scratch) => {
      const { folder } = await writeCopies(
        path.join(scratch, 'photos'),
        sources,
        TIMED_IMAGES - sources.length,
        seed,
      );
      const cpuOf = async (...flags: string[]) =>
        (
          await startCommand({ scratch }, [
            'duplicates',
            folder,
            '--cache',
            'cache',
            ...flags,
          ]).succeeded()
        ).cpuSeconds;
      const first = await cpuOf('--threads', '1');
      const second = await cpuOf('--threads', '1');
      await rm(path.join(scratch, 'cache'), { recursive: true });
      const times = [
        first,
        await cpuOf(),
        second,
        PEER ? askPeer(PEER, 'time', folder) : Number.NaN,
      ];
      return [seed, ...times.map((seconds) => seconds.toFixed(1))];
    }),
  );
  const header = ['seed', 'one thread', 'all threads', 'second run', "imagededup's pHash"];
  return `CPU seconds for ${TIMED_IMAGES} photographs.\n\n${table(header, rows)}`;
};

// Inputs for runs of several shards, and readers of what they write.

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { scene, sharpOf } from './images.js';
import { times } from './numbers.js';

/** A number that does not divide a shard, so that no two shards have the same rows. */
const KINDS = 7;

export const thumbnails = await Promise.all(
  times(KINDS, (seed) =>
    sharpOf(scene(seed, 48, 36))
      .jpeg()
      .toBuffer(),
  ),
);

/** The files of a list of `count` images. From `split` on, they are in the folder mount/. */
export function longList(count, split = count) {
  const pathOf = (row) => `${row < split ? 'local' : 'mount'}/${row % KINDS}.jpg`;
  const images = thumbnails.flatMap((bytes, kind) => [
    [`local/${kind}.jpg`, bytes],
    [`mount/${kind}.jpg`, bytes],
  ]);
  const lines = times(count, (row) => `${row === 5 ? 'gone.jpg' : pathOf(row)},${row}\n`);
  return { ...Object.fromEntries(images), 'list.csv': `path,id\n${lines.join('')}` };
}

/** The bytes of everything in a folder, as base64 by name. */
export const contentsOf = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { withFileTypes: true }).map((entry) => [
      entry.name,
      entry.isFile() ? readFileSync(`${folder}/${entry.name}`, 'base64') : 'a folder',
    ]),
  );

export function shardsIn(checkpoint) {
  try {
    return readdirSync(checkpoint).filter((name) => /^\d+\.shard$/.test(name));
  } catch {
    return [];
  }
}

/** Changes STEM.meta.json. An undefined value removes its key. */
export function editRecord(stem, changes) {
  const file = `${stem}.meta.json`;
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file)), ...changes }));
}

/** What `encode` wrote for STEM.npy. */
export function outputsOf(stem) {
  const npy = existsSync(`${stem}.npy`) ? readFileSync(`${stem}.npy`) : Buffer.alloc(10);
  const start = 10 + npy.readUInt16LE(8);
  return {
    header: npy.toString('latin1', 10, start),
    vectors: new Float32Array(Uint8Array.from(npy.subarray(start)).buffer),
    rows: parse(readFileSync(`${stem}.rows.csv`)),
    errors: parse(readFileSync(`${stem}.errors.csv`)),
    record: JSON.parse(readFileSync(`${stem}.meta.json`)),
  };
}

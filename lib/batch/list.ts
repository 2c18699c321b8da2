// The frozen input list of a run: one line of JSON for each shard.

import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import path from 'node:path';
import { types } from 'node:util';
import { z } from 'zod';
import { coded } from '../base/errors.js';
import { AtomicFile } from '../formats/atomic.js';
import { type Example, nameOf } from '../images/example.js';
import { type FilePart, isFilePart, isPage } from '../images/pixels.js';

export const LIST = 'list.jsonl';
/** Holds the images that came as bytes, from a compressed archive, and have no file of their own. */
export const SPOOL = 'images.bin';

const size = z.int().min(0);
const place = {
  path: z.string(),
  /** Where the image is, if that is not `path`. */
  part: z
    .object({ file: z.string(), start: size, size, problem: z.string().optional() })
    .optional(),
  /** Which page of the `part` it is, if that is a stack. */
  page: size.optional(),
};

const entriesSchema = z.array(
  z.object({
    ...place,
    label: z.string().optional(),
    id: z.string().optional(),
    group: z.string().optional(),
    coco: z.custom<Example['coco']>().optional(),
    /** The ground truth, which is checked when it is drawn. */
    truth: z
      .object({
        boxes: z.custom<Example['boxes']>().optional(),
        frame: z.custom<Example['frame']>().optional(),
        mask: z.object(place).optional(),
      })
      .optional(),
  }),
);

export type Place = Pick<Entry, keyof typeof place>;

export type Entry = z.infer<typeof entriesSchema>[number];

const OPTIONAL_COLUMNS = ['id', 'group'] as const;

export const listSchema = z
  .object({
    images: size,
    shardSize: z.int().min(1),
    /** Those that some entry has. */
    columns: z.array(z.enum(OPTIONAL_COLUMNS)).default([]),
    /** What version 1 of the manifest has in place of `columns`. */
    hasIds: z.boolean().optional(),
    /** Of the whole list's names. */
    hash: z.string(),
    /** Where each shard's line ends in the file, and the start of that line's SHA-256. */
    ends: z.array(size),
    checks: z.array(z.string()),
  })
  .transform(({ hasIds, ...list }) => (hasIds ? { ...list, columns: ['id' as const] } : list));

export type FrozenList = z.infer<typeof listSchema>;

const checkOf = (line: Buffer) => createHash('sha256').update(line).digest('base64').slice(0, 8);

const plainPolygons = (_: string, value: unknown) =>
  types.isFloat32Array(value) ? Array.from(value) : value;

const partOf = (image: Example['image']) => (isFilePart(image) ? image : undefined);

/** What a run needs of its examples beyond their names. */
export interface Needs {
  /** The classes whose COCO ids it writes. */
  cocoClasses?: readonly string[];
  groundTruth?: boolean;
}

/** A file may have thousands of categories, which every entry would repeat. */
function idsOf({ coco }: Example, classes?: readonly string[]): Entry['coco'] {
  if (!coco || !classes) return undefined;
  const listed = classes.filter((label) => Object.hasOwn(coco.categoryIds, label));
  const categoryIds = Object.fromEntries(listed.map((label) => [label, coco.categoryIds[label]]));
  return { imageId: coco.imageId, categoryIds };
}

export async function freezeList(
  folder: string,
  examples: AsyncIterable<Example>,
  { shardSize, ...needs }: Needs & { shardSize: number },
  onShard: (images: number) => void,
): Promise<FrozenList> {
  const list: FrozenList = { images: 0, shardSize, columns: [], hash: '', ends: [], checks: [] };
  const files = [await AtomicFile.create(path.join(folder, LIST))];
  const hash = createHash('sha256');
  const entries: Entry[] = [];
  let spooled = 0;
  /** The pages of a stack share its bytes. */
  const places = new WeakMap<Uint8Array, FilePart>();

  async function spool(bytes: Uint8Array): Promise<FilePart> {
    const known = places.get(bytes);
    if (known) return known;
    files[1] ??= await AtomicFile.create(path.join(folder, SPOOL));
    await files[1].append(bytes);
    const place = { file: path.resolve(folder, SPOOL), start: spooled, size: bytes.length };
    spooled += bytes.length;
    places.set(bytes, place);
    return place;
  }

  async function placeOf(image: Example['image']): Promise<Omit<Place, 'path'>> {
    const { stack, page } = isPage(image) ? image : { stack: image, page: undefined };
    return { part: types.isUint8Array(stack) ? await spool(stack) : partOf(stack), page };
  }

  async function truthOf({ boxes, frame, mask }: Example): Promise<Entry['truth']> {
    if (!mask) return { boxes, frame };
    return { boxes, frame, mask: { path: nameOf({ image: mask }, 0), ...(await placeOf(mask)) } };
  }

  async function endShard(): Promise<void> {
    const line = Buffer.from(`${JSON.stringify(entries, plainPolygons)}\n`);
    // Outputs that share a stem must agree on the hash, whatever else each of them needs.
    hash.update(`${JSON.stringify(entries.map(({ coco, truth, ...names }) => names))}\n`);
    list.images += entries.length;
    list.columns = OPTIONAL_COLUMNS.filter(
      (column) => list.columns.includes(column) || entries.some((one) => one[column] !== undefined),
    );
    list.ends.push((list.ends.at(-1) ?? 0) + line.length);
    list.checks.push(checkOf(line));
    entries.length = 0;
    await files[0].append(line);
    onShard(list.images);
  }

  try {
    for await (const example of examples) {
      const { image, label, id, group } = example;
      entries.push({
        path: nameOf(example, 0),
        label,
        id,
        group,
        ...(await placeOf(image)),
        coco: idsOf(example, needs.cocoClasses),
        truth: needs.groundTruth ? await truthOf(example) : undefined,
      });
      if (entries.length === shardSize) await endShard();
    }
    if (entries.length > 0) await endShard();
    await AtomicFile.commit(files);
    return { ...list, hash: hash.digest('hex') };
  } finally {
    for (const file of files) await file.discard();
  }
}

export async function readEntries(
  folder: string,
  { ends, checks }: FrozenList,
  shard: number,
): Promise<Entry[]> {
  try {
    const start = ends[shard - 1] ?? 0;
    const line = Buffer.alloc(ends[shard] - start);
    await using handle = await open(path.join(folder, LIST));
    await handle.read(line, 0, line.length, start);
    if (checkOf(line) !== checks[shard]) throw new Error('its checksum does not match');
    return entriesSchema.parse(JSON.parse(line.toString()));
  } catch (error) {
    throw coded(
      'CHECKPOINT_CORRUPT',
      `The list in ${folder} cannot be read, so use --restart`,
      error,
    );
  }
}

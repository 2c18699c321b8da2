// The checkpoint of a run: a folder with the frozen list, a manifest, and a file for each
// finished shard. Each file appears whole and carries a checksum, so whatever stops a run, a shard
// is either there and right or still to do. A cluster shares this folder.

import { existsSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import { types } from 'node:util';
import { z } from 'zod';
import { coded, ERROR_CODES } from '../base/errors.js';
import { AtomicFile, deleteFile, writeAtomically, writing } from '../formats/atomic.js';
import { type DocumentFormat, readDocument, writeDocument } from '../formats/document.js';
import { type Entry, LIST, listSchema, readEntries, SPOOL } from './list.js';
import { requestSchema } from './request.js';
import type { Row } from './rows.js';

const MANIFEST = 'manifest';
const MODEL = 'model.safetensors';
/** A pending shard has a name of its own, so that it never replaces or passes for a finished one. */
const PENDING = '.pending';

const manifestSchema = z
  .object({
    /** Tells this run's shards from those of an earlier one in the same place. */
    run: z.string(),
    model: z.string(),
    /** Version 1 has none: only `encode` kept a checkpoint. */
    request: requestSchema.default({ content: 'features' }),
    /** The numbers in a row. */
    dimensions: z.int().min(0),
    /** What the list's paths are relative to. */
    directory: z.string(),
    /** The first INPUT, resolved. */
    input: z.string(),
    /** A digest of all of them. */
    arguments: z.string(),
    list: listSchema,
  })
  .refine(({ list }) => list.ends.length === Math.ceil(list.images / list.shardSize));

export type Manifest = z.infer<typeof manifestSchema>;

const placed = z.object({ position: z.int().min(0), message: z.string() });

const shardSchema = z.object({
  run: z.string(),
  index: z.int().min(0),
  /** The release, backend, instruction set and decoder. Equal ones give equal bytes. */
  engine: z.string(),
  /** The rows of the images that did not fail. */
  vectors: z.custom<Float32Array>(types.isFloat32Array),
  /** For `predict`: the rest of each of those rows. */
  predictions: z.array(z.custom<Pick<Row, 'cells' | 'document'>>()).default([]),
  failures: z.array(placed.extend({ code: z.enum(ERROR_CODES) })),
  warnings: z.array(placed).default([]),
  /** Those of masks too. */
  overlayFailures: z.array(placed).default([]),
  /** Makes the shard pending: a cluster's worker met its failures, and nobody has confirmed them. */
  worker: z.string().optional(),
});

export type Shard = z.infer<typeof shardSchema>;

export const hasFailures = ({ failures, overlayFailures }: Shard) =>
  failures.length + overlayFailures.length > 0;

const codes = { corrupt: 'CHECKPOINT_CORRUPT', tooNew: 'CHECKPOINT_MISMATCH' } as const;
const MANIFEST_FORMAT: DocumentFormat<Manifest> = {
  name: 'hyperfeatures checkpoint',
  version: 2,
  schema: manifestSchema,
  codes,
};
const SHARD_FORMAT: DocumentFormat<Shard> = {
  name: 'hyperfeatures shard',
  version: 2,
  schema: shardSchema,
  codes,
};

const isShard = (name: string) => /^\d+\.shard$/.test(name);

/** Only these are ever deleted, and drafts. Anything else in the folder is not ours. */
const isOurs = (name: string) =>
  isShard(name.replace(PENDING, '')) || [LIST, SPOOL, MODEL].includes(name);

/** Whether the folder holds a checkpoint with some work done. */
export async function holdsWork(folder: string): Promise<boolean> {
  const names = await readdir(folder).catch((): string[] => []);
  return names.includes(MANIFEST) && names.some(isShard);
}

/** The manifest goes first, so that a half-cleared checkpoint counts as none. */
export function clearCheckpoint(folder: string): Promise<void> {
  return writing(folder, async () => {
    await rm(path.join(folder, MANIFEST), { force: true });
    for (const name of await readdir(folder)) {
      if (isOurs(name)) await rm(path.join(folder, name), { force: true });
    }
    await AtomicFile.discardAll(folder, () => true);
  });
}

export class Checkpoint {
  private constructor(
    readonly folder: string,
    readonly manifest: Manifest,
  ) {}

  /** Call it once the list is frozen. */
  static async create(folder: string, manifest: Manifest): Promise<Checkpoint> {
    await writeAtomically(path.join(folder, MANIFEST), writeDocument(MANIFEST_FORMAT, manifest));
    return new Checkpoint(folder, manifest);
  }

  /** Undefined if the folder holds none. */
  static async open(folder: string): Promise<Checkpoint | undefined> {
    const file = path.join(folder, MANIFEST);
    const bytes = await readFile(file).catch((error) => {
      if (error.code !== 'ENOENT') {
        throw coded('CHECKPOINT_CORRUPT', `${file} cannot be read`, error);
      }
    });
    if (!bytes) return undefined;
    return new Checkpoint(folder, readDocument(MANIFEST_FORMAT, bytes, file).tree);
  }

  get shards(): number {
    return this.manifest.list.ends.length;
  }

  /** Where a cluster's workers find the model. */
  get modelFile(): string {
    return path.join(this.folder, MODEL);
  }

  sizeOf(index: number): number {
    const { images, shardSize } = this.manifest.list;
    return Math.min(shardSize, images - index * shardSize);
  }

  entries(index: number): Promise<Entry[]> {
    return readEntries(this.folder, this.manifest.list, index);
  }

  /** Undefined if the shard is missing, damaged or another run's: it is then still to do. */
  read(index: number): Promise<Shard | undefined> {
    return this.#read(index, this.#fileOf(index));
  }

  async readPending(index: number): Promise<Required<Shard> | undefined> {
    const shard = await this.#read(index, this.#fileOf(index, PENDING));
    return shard?.worker === undefined ? undefined : { ...shard, worker: shard.worker };
  }

  async #read(index: number, file: string): Promise<Shard | undefined> {
    if (!existsSync(file)) return undefined; // A coordinator asks this of hundreds, often.
    try {
      const { tree: shard } = readDocument(SHARD_FORMAT, await readFile(file), file);
      const positions = new Set(
        shard.failures.map(({ position }) => position).filter((at) => at < this.sizeOf(index)),
      );
      const length = (this.sizeOf(index) - positions.size) * this.manifest.dimensions;
      const isWhole = positions.size === shard.failures.length && shard.vectors.length === length;
      return isWhole && shard.run === this.manifest.run && shard.index === index
        ? shard
        : undefined;
    } catch {
      return undefined;
    }
  }

  /** A shard is not synced to the disk: one that a power cut damages is just computed again. */
  write(shard: Shard): Promise<void> {
    const file = this.#fileOf(shard.index, shard.worker === undefined ? '' : PENDING);
    return writeAtomically(file, writeDocument(SHARD_FORMAT, shard), { isDurable: false });
  }

  forget(index: number): Promise<void> {
    return deleteFile(this.#fileOf(index));
  }

  forgetPending(index: number): Promise<void> {
    return deleteFile(this.#fileOf(index, PENDING));
  }

  #fileOf(index: number, mark = ''): string {
    return path.join(this.folder, `${index}${mark}.shard`);
  }
}

// Picks the images for a further part of an output, from what the earlier parts hold.

import { hash } from 'node:crypto';
import path from 'node:path';
import { HyperfeaturesError } from '../base/errors.js';
import { readTable } from '../formats/csv-reader.js';
import { filesOf, readRecord } from '../formats/tables/record.js';
import { type Example, nameOf } from '../images/example.js';
import type { BatchRun } from './run.js';

/** 64 bits of a path's hash. A new path matches one of 20 million with odds of 1 in 10^12. */
const keyOf = (directory: string, name: string) =>
  hash('sha1', path.resolve(directory, name), 'buffer').readBigUInt64LE();

/** A set at 8 bytes a key. Add them all, then sort, then ask. */
class Keys {
  #keys = new BigUint64Array(1024);
  #count = 0;

  add(key: bigint): void {
    if (this.#count === this.#keys.length) {
      const full = this.#keys;
      this.#keys = new BigUint64Array(2 * full.length);
      this.#keys.set(full);
    }
    this.#keys[this.#count++] = key;
  }

  sorted(): this {
    this.#keys = this.#keys.subarray(0, this.#count).sort();
    return this;
  }

  has(key: bigint): boolean {
    let [low, high] = [0, this.#count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#keys[middle] < key) low = middle + 1;
      else high = middle;
    }
    return this.#keys[low] === key;
  }
}

type Run = Pick<BatchRun, 'model' | 'request'>;

/** What an earlier output's paths are relative to. It must be a part of what `run` computes. */
async function directoryOf(output: string, { model, request }: Run): Promise<string> {
  const record = await readRecord(output);
  if (!record) {
    const message = `${output} is not a finished output: ${filesOf(output).record} cannot be read`;
    throw new HyperfeaturesError('INPUT_NOT_FOUND', message);
  }
  const refuse = (cause: string) =>
    new HyperfeaturesError('CHECKPOINT_MISMATCH', `${output} ${cause}`);
  const { content = request.content } = record;
  if (content !== request.content) {
    throw refuse(`holds ${content}, and this run gives ${request.content}`);
  }
  const isSame = content === 'features' ? model.isSourceOf(record) : record.model === model.hash;
  if (!isSame)
    throw refuse(`was made with another ${content === 'features' ? 'encoder' : 'model'}`);
  return record.directory;
}

/** The paths in one side file of each output. */
async function pathsIn(outputs: string[], side: 'rows' | 'errors', run: Run): Promise<Keys> {
  const keys = new Keys();
  for (const output of outputs) {
    const directory = await directoryOf(output, run);
    for await (const row of readTable(filesOf(output)[side], { path: ['path'] }, 'path', true)) {
      keys.add(keyOf(directory, row.text('path') ?? ''));
    }
  }
  return keys.sorted();
}

export interface PartOptions {
  /** Earlier outputs. Images that have a row in any of them are left out. */
  onlyNew?: string[];
  /** Earlier outputs. Only the images that they skipped are kept. */
  onlySkipped?: string[];
}

export async function* selectPart(
  examples: AsyncIterable<Example>,
  run: Run,
  options: PartOptions,
) {
  const { onlyNew = [], onlySkipped } = options;
  const done = await pathsIn([...onlyNew, ...(onlySkipped ?? [])], 'rows', run);
  const skipped = onlySkipped && (await pathsIn(onlySkipped, 'errors', run));
  let listed = 0;
  for await (const example of examples) {
    listed++;
    const key = keyOf('.', nameOf(example, 0));
    if (!done.has(key) && (skipped?.has(key) ?? true)) yield example;
  }
  // Nothing new is a finished job, and nothing at all is a wrong path or a missing disk.
  if (listed === 0) throw new HyperfeaturesError('NO_IMAGES', 'The input has no image');
}

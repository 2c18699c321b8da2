// Picks the images for a further part of an output, from what the earlier parts hold.

import { hash } from 'node:crypto';
import path from 'node:path';
import { HyperfeaturesError } from '../errors.js';
import { type Example, nameOf } from '../images/example.js';
import { readTable } from '../images/table.js';
import { filesOf, readRecord } from './output.js';

/** 64 bits of a path's hash. With 20 million paths, a chance match has odds of 1 in 50,000. */
const keyOf = (directory: string, name: string) =>
  hash('sha1', path.resolve(directory, name.trim()), 'buffer').readBigUInt64LE();

/** The paths in one side file of each output, at 8 bytes each. */
async function pathsIn(outputs: string[], side: 'rows' | 'errors', model: string) {
  let keys = new BigUint64Array(1024);
  let count = 0;
  for (const output of outputs) {
    const record = await readRecord(output);
    if (!record) {
      const message = `${output} is not a finished output: ${filesOf(output).record} cannot be read`;
      throw new HyperfeaturesError('INPUT_NOT_FOUND', message);
    }
    if (record.model !== model) {
      throw new HyperfeaturesError(
        'CHECKPOINT_MISMATCH',
        `${output} was encoded with another model`,
      );
    }
    for await (const row of readTable(filesOf(output)[side], { path: ['path'] }, 'path')) {
      if (count === keys.length)
        keys = new BigUint64Array(Buffer.concat([new Uint8Array(keys.buffer)], 16 * count).buffer);
      keys[count++] = keyOf(record.directory, row.text('path') ?? '');
    }
  }
  const sorted = keys.subarray(0, count).sort();
  return (key: bigint) => {
    let [low, high] = [0, count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (sorted[middle] < key) low = middle + 1;
      else high = middle;
    }
    return sorted[low] === key;
  };
}

export interface PartOptions {
  /** Earlier outputs. Images that have a row in any of them are left out. */
  onlyNew?: string[];
  /** Earlier outputs. Only the images that they skipped are kept. */
  onlySkipped?: string[];
}

export async function* selectPart(
  examples: AsyncIterable<Example>,
  model: string,
  options: PartOptions,
) {
  const { onlyNew = [], onlySkipped } = options;
  const isDone = await pathsIn([...onlyNew, ...(onlySkipped ?? [])], 'rows', model);
  const wasSkipped = onlySkipped && (await pathsIn(onlySkipped, 'errors', model));
  for await (const example of examples) {
    const key = keyOf('.', nameOf(example, 0));
    if (!isDone(key) && (wasSkipped?.(key) ?? true)) yield example;
  }
}

// NumPy's .npy format, for float32 matrices.

import { open } from 'node:fs/promises';
import { bytesOf } from '../../base/bytes.js';
import { rowOf, zeros } from '../../base/matrix.js';
import { npyHeader, parseNpyHeader } from '../npy-header.js';
import type { TableReader, TableWriter } from './table.js';

/** Enough that a read's own cost does not count, and more than any header takes. */
const BLOCK_BYTES = 2 ** 20;

export const write: TableWriter = async (_, { columns }, chunks, sink) => {
  let rows = 0;
  await sink.append(npyHeader(rows, columns.length));
  for await (const { vectors } of chunks) {
    await sink.append(bytesOf(vectors.data));
    rows += vectors.rows;
  }
  await sink.rewriteStart(npyHeader(rows, columns.length));
};

export const read: TableReader = async function* (file, { rows, dimensions }) {
  await using handle = await open(file);
  const rowBytes = 4 * dimensions;
  const block = zeros(Math.ceil(BLOCK_BYTES / rowBytes), dimensions);
  const bytes = bytesOf(block.data);
  const readAt = async (at: number) => (await handle.read(bytes, 0, bytes.length, at)).bytesRead;

  const { typeName, isColumnMajor, shape, end } = parseNpyHeader(
    bytes.subarray(0, await readAt(0)),
  );
  if (typeName !== '<f4' || isColumnMajor) throw new Error('it is not float32 in C order');
  if (shape.join() !== `${rows},${dimensions}`) {
    throw new Error(`its shape is ${shape.join(' x ')}, and not ${rows} x ${dimensions}`);
  }
  for (let done = 0; done < rows;) {
    const count = Math.floor((await readAt(end + done * rowBytes)) / rowBytes);
    if (count === 0) throw new Error('it is truncated');
    for (let row = 0; row < count; row++) yield { vector: rowOf(block, row).slice() };
    done += count;
  }
};

// NumPy's .npy format, version 1.0, for float32 matrices.

import { bytesOf } from '../safetensors.js';
import type { TableWriter } from './table.js';

const MAGIC = Buffer.from('\x93NUMPY', 'latin1');

/** The header always has this length, so that the row count can be filled in last. */
const HEADER_BYTES = 128;

export function npyHeader(rows: number, cols: number): Buffer {
  const header = Buffer.alloc(HEADER_BYTES, ' ');
  MAGIC.copy(header);
  header.set([1, 0], 6);
  header.writeUInt16LE(HEADER_BYTES - 10, 8);
  header.write(`{'descr': '<f4', 'fortran_order': False, 'shape': (${rows}, ${cols}), }`, 10);
  header.write('\n', HEADER_BYTES - 1);
  return header;
}

export const writeNpy: TableWriter = async (_, { columns }, chunks, sink) => {
  let rows = 0;
  await sink.append(npyHeader(rows, columns.length));
  for await (const { vectors } of chunks) {
    await sink.append(bytesOf(vectors.data));
    rows += vectors.rows;
  }
  await sink.rewriteStart(npyHeader(rows, columns.length));
};

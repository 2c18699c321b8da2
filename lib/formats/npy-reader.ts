// Reads a whole .npy file as a matrix.

import { readFile } from 'node:fs/promises';
import { coded, invalid } from '../base/errors.js';
import { type Matrix, transpose, zeros } from '../base/matrix.js';
import { pathOf } from '../images/source.js';
import { parseNpyHeader } from './npy-header.js';

interface ValueType {
  bytes: number;
  read(view: DataView, at: number): number;
}

const VALUE_TYPES = new Map<string, ValueType>([
  ['<f4', { bytes: 4, read: (view, at) => view.getFloat32(at, true) }],
  ['<f8', { bytes: 8, read: (view, at) => view.getFloat64(at, true) }],
  ['|u1', { bytes: 1, read: (view, at) => view.getUint8(at) }],
  ['<u1', { bytes: 1, read: (view, at) => view.getUint8(at) }],
  ['<i4', { bytes: 4, read: (view, at) => view.getInt32(at, true) }],
  ['<i8', { bytes: 8, read: (view, at) => Number(view.getBigInt64(at, true)) }],
]);

function parseNpy(bytes: Buffer, name: string): Matrix {
  const { typeName, isColumnMajor, shape, end } = parseNpyHeader(bytes);
  const values = new DataView(bytes.buffer, bytes.byteOffset + end, bytes.length - end);
  const type = VALUE_TYPES.get(typeName);
  if (!type) {
    const expected = 'little-endian float32, float64, uint8, int32 or int64';
    throw invalid(`the values of ${name}`, expected, typeName, 'INVALID_DATA');
  }
  if (shape.length < 1 || shape.length > 2) {
    throw invalid(`the shape of ${name}`, 'of one or two dimensions', shape, 'INVALID_DATA');
  }
  const [rows, cols = 1] = shape;
  if (rows * cols * type.bytes !== values.byteLength) {
    throw new Error(`its ${values.byteLength} bytes of values are not ${rows} x ${cols} of them`);
  }
  const stored = isColumnMajor ? zeros(cols, rows) : zeros(rows, cols);
  for (let index = 0; index < stored.data.length; index++) {
    stored.data[index] = type.read(values, index * type.bytes);
  }
  if (stored.data.length === 0) return zeros(rows, cols);
  return isColumnMajor ? transpose(stored) : stored;
}

/**
 * Reads a .npy file of float32, float64, uint8, int32 or int64 values, in C or Fortran order, and
 * rounds them to float32. An array of one dimension becomes one column.
 *
 * @example
 * const kmeans = await fitKMeans(await readNpy('descriptors.npy'), { k: 200 });
 */
export async function readNpy(file: string | URL): Promise<Matrix> {
  if (typeof file !== 'string' && !(file instanceof URL)) throw invalid('the file', 'a path', file);
  const name = pathOf(file);
  try {
    return parseNpy(await readFile(name), name);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const code = isMissing ? 'INPUT_NOT_FOUND' : 'INVALID_DATA';
    throw coded(code, `${name} cannot be read as a matrix`, error);
  }
}

// Reads NumPy's .npy format, versions 1 to 3: a magic string, a Python dictionary, then the values.

import { readFile } from 'node:fs/promises';
import { coded, invalid } from '../base/errors.js';
import { type Matrix, transpose, zeros } from '../base/matrix.js';
import { pathOf } from '../images/source.js';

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

function readHeader(bytes: Buffer) {
  if (bytes.length < 12 || bytes.toString('latin1', 0, 6) !== '\x93NUMPY') {
    throw new Error('it does not start as a .npy file does');
  }
  const version = bytes[6];
  if (version < 1 || version > 3) throw new Error(`its format version is ${version}, not 1 to 3`);
  const start = version === 1 ? 10 : 12;
  const end = start + bytes.readUIntLE(8, start - 8);
  if (end > bytes.length) throw new Error('its header is cut short');

  const header = bytes.toString('latin1', start, end);
  const field = (name: string, value: RegExp) => {
    const found = new RegExp(`['"]${name}['"]\\s*:\\s*${value.source}`).exec(header);
    if (!found) throw new Error(`its header has no plain '${name}'`);
    return found[1];
  };
  return {
    typeName: field('descr', /['"]([^'"]*)['"]/),
    isColumnMajor: field('fortran_order', /(True|False)/) === 'True',
    shape: (field('shape', /\(([\d\sL,]*)\)/).match(/\d+/g) ?? []).map(Number),
    values: new DataView(bytes.buffer, bytes.byteOffset + end, bytes.length - end),
  };
}

function parseNpy(bytes: Buffer, name: string): Matrix {
  const { typeName, isColumnMajor, shape, values } = readHeader(bytes);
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

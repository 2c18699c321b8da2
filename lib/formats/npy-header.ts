// The header of NumPy's .npy format: a magic string, a version, and a Python dictionary.

const MAGIC = '\x93NUMPY';

/** Ours always has this length, so that the row count can be filled in last. */
const HEADER_BYTES = 128;

/** Version 1.0, for a float32 matrix. */
export function npyHeader(rows: number, cols: number): Buffer {
  const header = Buffer.alloc(HEADER_BYTES, ' ');
  header.write(MAGIC, 'latin1');
  header.set([1, 0], 6);
  header.writeUInt16LE(HEADER_BYTES - 10, 8);
  header.write(`{'descr': '<f4', 'fortran_order': False, 'shape': (${rows}, ${cols}), }`, 10);
  header.write('\n', HEADER_BYTES - 1);
  return header;
}

/** Reads versions 1 to 3. The values start at `end`. */
export function parseNpyHeader(bytes: Buffer) {
  if (bytes.length < 12 || bytes.toString('latin1', 0, 6) !== MAGIC) {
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
    end,
  };
}

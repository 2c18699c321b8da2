// TIFFs of every layout, written from the specification, so that no decoder is tested against itself.

import { deflateSync } from 'node:zlib';
import { times } from './numbers.js';

/** Half precision, for values from 0 to 65,504. */
function halfOf(value) {
  const exponent = Math.max(Math.floor(Math.log2(value)), -14);
  return ((exponent + 14) << 10) + Math.round(value * 2 ** (10 - exponent));
}

const whole = (method) => (view, at, value, little) => view[method](at, Math.round(value), little);
const big = (method) => (view, at, value, little) =>
  view[method](at, BigInt(Math.round(value)), little);

/** The bits, the SampleFormat and the writer of each type. Those without a writer are packed. */
export const SAMPLE_TYPES = {
  uint1: [1, 1],
  uint4: [4, 1],
  uint8: [8, 1, whole('setUint8')],
  uint10: [10, 1],
  uint12: [12, 1],
  uint14: [14, 1],
  uint16: [16, 1, whole('setUint16')],
  uint32: [32, 1, whole('setUint32')],
  uint64: [64, 1, big('setBigUint64')],
  int8: [8, 2, whole('setInt8')],
  int16: [16, 2, whole('setInt16')],
  int32: [32, 2, whole('setInt32')],
  int64: [64, 2, big('setBigInt64')],
  float16: [16, 3, (view, at, value, little) => view.setUint16(at, halfOf(value), little)],
  float32: [32, 3, (view, ...rest) => view.setFloat32(...rest)],
  float64: [64, 3, (view, ...rest) => view.setFloat64(...rest)],
  complex: [64, 6, (view, ...rest) => view.setFloat32(...rest)],
};

/** `fields` are [value, bits]. The last byte is padded with zeros. */
function packBits(fields) {
  const text = fields.map(([value, bits]) => value.toString(2).padStart(bits, '0')).join('');
  return Buffer.from(text.match(/.{1,8}/g).map((byte) => Number.parseInt(byte.padEnd(8, '0'), 2)));
}

function lzw(bytes) {
  const fields = [[256, 9]];
  let [table, prefix] = [new Map(), bytes[0]];
  const put = (code, entries = table.size) => fields.push([code, 32 - Math.clz32(258 + entries)]);
  for (const byte of bytes.subarray(1)) {
    const key = 256 * prefix + byte;
    if (table.has(key)) {
      prefix = table.get(key);
      continue;
    }
    put(prefix);
    table.set(key, 258 + table.size);
    prefix = byte;
    if (258 + table.size < 4094) continue;
    put(256);
    table = new Map();
  }
  put(prefix);
  put(257, table.size + 1);
  return packBits(fields);
}

const chunksOf = (bytes, size) =>
  times(Math.ceil(bytes.length / size), (index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );

/** A frame of stored blocks that does not state its size, as libtiff's do not. */
function zstd(bytes) {
  const blocks = chunksOf(bytes, 2 ** 16).flatMap((block, index, all) => {
    const header = Buffer.alloc(3);
    header.writeUIntLE((block.length << 3) | Number(index === all.length - 1), 0, 3);
    return [header, block];
  });
  return Buffer.concat([Buffer.from('28b52ffd0058', 'hex'), ...blocks]);
}

const literals = (bytes) =>
  Buffer.concat(chunksOf(bytes, 128).flatMap((run) => [Buffer.of(run.length - 1), run]));

export const COMPRESSIONS = {
  none: [1, (bytes) => bytes],
  lzw: [5, lzw],
  deflate: [8, deflateSync],
  packBits: [32773, literals],
  zstd: [50000, zstd],
  jpeg2000: [34712, (bytes) => bytes],
};

function rowOf(values, samples, { type, predictor, isBigEndian }) {
  const [bits, , write] = SAMPLE_TYPES[type];
  if (!write) return packBits(values.map((value) => [Math.round(value), bits]));
  const size = bits / 8;
  const row = Buffer.alloc(size * values.length);
  const little = !isBigEndian && predictor !== 3;
  const view = new DataView(row.buffer, row.byteOffset);
  for (const [at, value] of values.entries()) write(view, size * at, value, little);
  if (predictor === 3) {
    const split = row.map(
      (_, at) => row[(at % values.length) * size + Math.floor(at / values.length)],
    );
    return split.map((byte, at) => byte - (split[at - samples] ?? 0));
  }
  // Subtracts each sample's left neighbour, byte by byte from the lowest.
  for (let at = values.length - 1; predictor === 2 && at >= samples; at--) {
    for (let byte = 0, borrow = 0; byte < size; byte++) {
      const place = size * at + (little ? byte : size - 1 - byte);
      const difference = row[place] - row[place - size * samples] - borrow;
      [row[place], borrow] = [difference & 255, Number(difference < 0)];
    }
  }
  return row;
}

function blocksOf({ data, width, height, channels }, layout) {
  const { tile, rowsPerStrip = height, isPlanar, compression } = layout;
  const [across, down] = tile ? [tile, tile] : [width, rowsPerStrip];
  const samples = isPlanar ? 1 : channels;
  const blockAt = (plane, left, top) =>
    times(tile ?? Math.min(down, height - top), (row) => {
      const values = times(across * samples, (at) => {
        const [x, y] = [left + Math.floor(at / samples), top + row];
        return x < width && y < height
          ? data[(y * width + x) * channels + plane + (at % samples)]
          : 0;
      });
      return rowOf(values, samples, layout);
    });
  return times(channels / samples, (plane) =>
    times(Math.ceil(height / down), (y) =>
      times(Math.ceil(width / across), (x) =>
        COMPRESSIONS[compression][1](Buffer.concat(blockAt(plane, x * across, y * down))),
      ),
    ),
  ).flat(2);
}

const TYPE_OF_ARRAY = { Uint8Array: 'uint8', Uint16Array: 'uint16', Int16Array: 'int16' };

/** The tags that are LONGs. Text is ASCII, and any other is a SHORT. */
const LONGS = [254, 256, 257, 273, 278, 279, 324, 325];

/**
 * Each directory is a picture and how to store it: `type`, `compression`, `predictor`, `isPlanar`,
 * `tile` or `rowsPerStrip`, `isRgb`, `extras` (the ExtraSamples), and further `tags` by number.
 */
export function tiffOf(directories, { isBigEndian = false, isBig = false } = {}) {
  const word = isBig ? 8 : 4;
  const number = (size, value) => {
    const bytes = Buffer.alloc(8);
    bytes.writeBigUInt64LE(BigInt(value));
    return isBigEndian ? bytes.subarray(0, size).reverse() : bytes.subarray(0, size);
  };
  const parts = [];
  let length = 0;
  const append = (bytes) => {
    parts.push(bytes);
    length += bytes.length;
    return length - bytes.length;
  };
  append(Buffer.from(isBigEndian ? 'MM' : 'II'));
  for (const value of isBig ? [43, 8, 0] : [42]) append(number(2, value));
  let link = number(word, 0);
  append(link);

  for (const { picture, ...given } of directories) {
    const type = TYPE_OF_ARRAY[picture.data.constructor.name] ?? 'float32';
    const layout = { type, compression: 'none', predictor: 1, isBigEndian, ...given };
    const { width, height, channels } = picture;
    const { tile, isRgb = channels === 3 } = layout;
    const [bits, format] = SAMPLE_TYPES[layout.type];
    const blocks = blocksOf(picture, layout);
    const [offsets, counts] = [blocks.map(append), blocks.map((block) => block.length)];
    const tags = {
      256: width,
      257: height,
      258: Array(channels).fill(bits),
      259: COMPRESSIONS[layout.compression][0],
      262: isRgb ? 2 : 1,
      277: channels,
      284: layout.isPlanar ? 2 : 1,
      317: layout.predictor,
      338: layout.extras ?? Array(channels - (isRgb ? 3 : 1)).fill(0),
      339: Array(channels).fill(format),
      ...(tile
        ? { 322: tile, 323: tile, 324: offsets, 325: counts }
        : { 273: offsets, 278: layout.rowsPerStrip ?? height, 279: counts }),
      ...layout.tags,
    };
    const entries = Object.entries(tags)
      .filter(([, value]) => value.length !== 0)
      .map(([tag, value]) => {
        const [kind, size] =
          typeof value === 'string' ? [2, 1] : LONGS.includes(+tag) ? [4, 4] : [3, 2];
        const bytes =
          kind === 2
            ? Buffer.from(`${value}\0`)
            : Buffer.concat([value].flat().map((one) => number(size, one)));
        const content =
          bytes.length > word ? number(word, append(bytes)) : Buffer.concat([bytes], word);
        return Buffer.concat([
          number(2, tag),
          number(2, kind),
          number(word, bytes.length / size),
          content,
        ]);
      });
    append(Buffer.alloc(length % 2));
    number(word, append(Buffer.concat([number(isBig ? 8 : 2, entries.length), ...entries]))).copy(
      link,
    );
    link = number(word, 0);
    append(link);
  }
  return Buffer.concat(parts);
}

/** A file of one picture. */
export const tiff = (picture, layout = {}) => tiffOf([{ picture, ...layout }], layout);

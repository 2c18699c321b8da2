// Image files written from their specifications, so that no decoder is tested against itself.

import { crc32, deflateSync } from 'node:zlib';
import { pixelAt } from './images.js';
import { times } from './numbers.js';

const littleEndian = (samples) => Buffer.from(samples.slice().buffer);

const bigEndian = (samples) =>
  samples.BYTES_PER_ELEMENT === 2 ? littleEndian(samples).swap16() : littleEndian(samples);

const bigWords = (...values) => littleEndian(Uint32Array.from(values)).swap32();

function chunk(type, content) {
  const body = Buffer.concat([Buffer.from(type), content]);
  return Buffer.concat([bigWords(content.length), body, bigWords(crc32(body))]);
}

/** 8 or 16 bits. With a `palette` of [r, g, b], the samples index it. Too few truncate it. */
export function png({ data, width, height, channels }, palette) {
  const colourType = palette ? 3 : [0, 4, 2, 6][channels - 1];
  const format = Buffer.of(8 * data.BYTES_PER_ELEMENT, colourType, 0, 0, 0);
  const line = width * channels;
  const lines = times(data.length / line, (y) => [
    Buffer.of(0),
    bigEndian(data.subarray(y * line, (y + 1) * line)),
  ]);
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', Buffer.concat([bigWords(width, height), format])),
    ...(palette ? [chunk('PLTE', Buffer.from(palette.flat()))] : []),
    chunk('IDAT', deflateSync(Buffer.concat(lines.flat()))),
    chunk('IEND', Buffer.of()),
  ]);
}

export { tiff } from './tiff.js';

/** From RGB. At 32 bits the fourth byte is zero, as most writers leave it. */
export function bmp(picture, { bits = 24, topDown = false } = {}) {
  const { width, height } = picture;
  const lineBytes = 4 * Math.ceil((width * bits) / 32);
  const file = Buffer.alloc(54 + lineBytes * height);
  const header = [file.length, 0, 54, 40, width, topDown ? -height : height, 1 | (bits << 16)];
  file.write('BM');
  file.set(littleEndian(Int32Array.from(header)), 2);
  for (let y = 0; y < height; y++) {
    const start = 54 + lineBytes * (topDown ? y : height - 1 - y);
    for (let x = 0; x < width; x++) {
      file.set(pixelAt(picture, x, y).reverse(), start + (x * bits) / 8);
    }
  }
  return file;
}

/** PGM or PPM, with a comment in its header. */
export function netpbm({ data, width, height, channels }, { plain = false, largest = 255 } = {}) {
  const kind = (channels === 1 ? 2 : 3) + (plain ? 0 : 3);
  const header = Buffer.from(`P${kind}\n# 1 comment\n${width} ${height}\n${largest}\n`);
  return Buffer.concat([header, plain ? Buffer.from(`${data.join(' ')}\n`) : bigEndian(data)]);
}

// PBM, PGM and PPM, plain (P1 to P3) and raw (P4 to P6). A file's first image is read.

import { HyperfeaturesError } from '../base/errors.js';
import type { OpenImage, Raster } from './pixels.js';

const corrupt = (cause: string) =>
  new HyperfeaturesError('IMAGE_CORRUPT', `The Netpbm file ${cause}`);

const [HASH, ZERO, NINE, NEWLINE, RETURN, SPACE] = Buffer.from('#09\n\r ');

/** Reads decimal numbers between white space and comments. */
class Numbers {
  at = 2;

  constructor(private readonly bytes: Buffer) {}

  next(maxDigits = 10): number {
    const { bytes } = this;
    for (let comment = false; this.at < bytes.length; this.at++) {
      const byte = bytes[this.at];
      comment = byte === HASH || (comment && byte !== NEWLINE && byte !== RETURN);
      if (!comment && byte > SPACE) break;
    }
    if (this.at >= bytes.length) throw corrupt('is truncated');
    const start = this.at;
    let value = 0;
    while (bytes[this.at] >= ZERO && bytes[this.at] <= NINE && this.at < start + maxDigits) {
      value = 10 * value + bytes[this.at++] - ZERO;
    }
    if (this.at === start) throw corrupt(`has no number at byte ${start}`);
    return value;
  }
}

export function openNetpbm(bytes: Buffer): OpenImage {
  const kind = bytes[1] - ZERO;
  const isRaw = kind > 3;
  const isBitmap = kind % 3 === 1;
  const channels = kind % 3 === 0 ? 3 : 1;
  const numbers = new Numbers(bytes);
  const width = numbers.next();
  const height = numbers.next();
  const largest = isBitmap ? 1 : numbers.next();
  if (width === 0 || height === 0) throw corrupt(`is ${width}x${height}`);
  if (largest === 0 || largest > 65535) throw corrupt(`has a largest value of ${largest}`);

  // One white-space character ends the header, but programs on Windows end each line with two.
  const hasCrlf = [2, numbers.at].every((at) => bytes[at] === RETURN && bytes[at + 1] === NEWLINE);
  const start = numbers.at + (hasCrlf ? 2 : 1);
  const count = width * height * channels;
  const sampleBytes = largest > 255 ? 2 : 1;
  const bitmapRowBytes = Math.ceil(width / 8);

  function sampleAt(index: number): number {
    if (!isRaw) return numbers.next(isBitmap ? 1 : 10);
    if (!isBitmap) return bytes.readUIntBE(start + index * sampleBytes, sampleBytes);
    const x = index % width;
    return (bytes[start + ((index - x) / width) * bitmapRowBytes + (x >> 3)] >> (7 - (x & 7))) & 1;
  }

  async function read(): Promise<Raster> {
    const rawBytes = isBitmap ? bitmapRowBytes * height : count * sampleBytes;
    if (bytes.length - start < (isRaw ? rawBytes : count)) throw corrupt('is truncated');
    const surplus = bytes.toString('latin1', start + rawBytes, start + rawBytes + 3);
    if (isRaw && hasCrlf && !/^(\s{0,2}$|P\d)/.test(surplus)) {
      throw corrupt('is too long: it was written as text, which changes its samples');
    }
    if (isRaw && largest === 255) {
      return { data: bytes.subarray(start, start + count), width, height, channels };
    }
    // The white of 16-bit samples is guessed later. A stated maximum needs no guess, so we scale by
    // it.
    const isFraction = largest > 255 && largest < 65535;
    const data = new (isFraction ? Float32Array : largest > 255 ? Uint16Array : Uint8Array)(count);
    for (let index = 0; index < count; index++) {
      const sample = Math.min(sampleAt(index), largest);
      const level = (isBitmap ? 1 - sample : sample) / largest; // In a bitmap 1 is black.
      data[index] = isFraction ? level : Math.round(level * Math.max(largest, 255));
    }
    return { data, width, height, channels };
  }

  return { width, height, isOrdinary: largest <= 255, read };
}

import { decode } from 'bmp-ts';
import { HyperfeaturesError } from '../base/errors.js';
import type { OpenImage, Raster } from './pixels.js';

/** Byte offsets of the header's fields. */
const AT = { data: 10, header: 14, width: 18, height: 22, bits: 28, compression: 30, length: 34 };
const MASKS_AT = 54;

const COMPRESSION = { none: 0, rle8: 1, rle4: 2, jpeg: 4, png: 5 };

/** A header's size in bytes tells its version. */
const OS2_HEADERS = [12, 16, 64];
const INFO_HEADER = 40;

/** The default bit masks of red, green and blue, by bits per pixel. */
const USUAL_MASKS: Record<number, number[]> = {
  16: [0x7c00, 0x3e0, 0x1f],
  32: [0xff0000, 0xff00, 0xff],
};

/** Newer headers hold masks that apply only under BI_BITFIELDS, but bmp-ts always uses them. */
function withUsualMasks(bytes: Buffer, masks: number[]): Buffer {
  const copy = Buffer.from(bytes);
  for (const [index, mask] of masks.entries()) copy.writeUInt32LE(mask, MASKS_AT + 4 * index);
  return copy;
}

/**
 * Run-length data must end with the bytes 0 and 1. bmp-ts would silently accept a truncated file.
 */
function checkRunsEnd(bytes: Buffer): void {
  const [start, length] = [bytes.readUInt32LE(AT.data), bytes.readUInt32LE(AT.length)];
  const runs = bytes.subarray(start, length > 0 ? start + length : undefined);
  const last = runs.findLastIndex((byte) => byte !== 0);
  const hasEnd = last % 2 === 1 && runs[last - 1] === 0 && runs[last] === 1;
  if (!hasEnd || runs.length < length) throw new Error('its run-length data is cut short');
}

export function openBmp(bytes: Buffer): OpenImage {
  const header = bytes.readUInt32LE(AT.header);
  const [bits, compression] = [bytes.readUInt16LE(AT.bits), bytes.readUInt32LE(AT.compression)];
  const isWrapper = compression === COMPRESSION.jpeg || compression === COMPRESSION.png;
  if (OS2_HEADERS.includes(header) || isWrapper || bits === 2 || bits === 64) {
    const kinds = 'from OS/2, of 2 or 64 bits, or that holds a JPEG or PNG';
    throw new HyperfeaturesError('IMAGE_UNSUPPORTED', `A BMP ${kinds} cannot be read`);
  }
  // The size comes from the header, so that the limits are checked before anything is allocated.
  const [width, height] = [AT.width, AT.height].map((at) => Math.abs(bytes.readInt32LE(at)));

  async function read(): Promise<Raster> {
    if (compression === COMPRESSION.rle8 || compression === COMPRESSION.rle4) checkRunsEnd(bytes);
    const masks = header > INFO_HEADER && compression === COMPRESSION.none && USUAL_MASKS[bits];
    const { data } = decode(masks ? withUsualMasks(bytes, masks) : bytes, {
      toRGBA: true,
      maxResolutionInMP: Number.POSITIVE_INFINITY,
    });
    // Most writers leave the alpha of an opaque picture at zero.
    let isBlank = true;
    for (let at = 3; at < data.length && isBlank; at += 4) isBlank = data[at] === 0;
    for (let at = 3; at < data.length && isBlank; at += 4) data[at] = 255;
    return { data, width, height, channels: 4, alpha: true };
  }

  return { width, height, isOrdinary: true, read };
}

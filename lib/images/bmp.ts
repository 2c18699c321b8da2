import { decode } from 'bmp-ts';
import type { OpenImage } from './decode.js';
import type { Raster } from './pixels.js';

export function openBmp(bytes: Buffer): OpenImage {
  // The size comes from the header, so that the limits are checked before anything is allocated.
  const isOs2 = bytes.readUInt32LE(14) === 12;
  const width = isOs2 ? bytes.readUInt16LE(18) : Math.abs(bytes.readInt32LE(18));
  const height = isOs2 ? bytes.readUInt16LE(20) : Math.abs(bytes.readInt32LE(22));

  async function read(): Promise<Raster> {
    const { data } = decode(bytes, { toRGBA: true, maxResolutionInMP: Number.POSITIVE_INFINITY });
    // Most writers leave the alpha of an opaque picture at zero.
    let isBlank = true;
    for (let at = 3; at < data.length && isBlank; at += 4) isBlank = data[at] === 0;
    for (let at = 3; at < data.length && isBlank; at += 4) data[at] = 255;
    return { data, width, height, channels: 4 };
  }

  return { width, height, read };
}

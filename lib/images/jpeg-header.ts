// Parses a JPEG's segments up to its first scan.

import type { Size } from './pixels.js';

const MARKER = { extended: 0xc1, scan: 0xda, jfif: 0xe0, exif: 0xe1, icc: 0xe2 };

/** Of the markers C0 to CF, all but these start a frame. */
const NOT_FRAMES = [0xc4, 0xc8, 0xcc];

/** Baseline, extended and progressive, and the last two with arithmetic coding. */
const DCT_FRAMES = [0xc0, 0xc1, 0xc2, 0xc9, 0xca];

const ORIENTATION_TAG = 0x112;

/** How a sequential scan's header ends: coefficients 0 to 63, at full precision. */
const WHOLE_SCAN = Buffer.of(0, 63, 0);

export interface JpegHeader extends Size {
  channels: number;
  /** Whether it is 8-bit and DCT-based. */
  isUsualProcess: boolean;
  isUpright: boolean;
  hasProfile: boolean;
  /**
   * The file, with the harmless header faults of some cameras repaired: bytes between segments, the
   * JFIF version and the scan's parameters. libjpeg reports only its first warning, so one about
   * these would hide a later one about lost pixels.
   */
  file: Buffer;
  /** Where the first scan's data begins in it. */
  dataStart: number;
}

/** Also false for malformed EXIF data, so that sharp handles the file. */
function isUpright(exif: Buffer): boolean {
  if (exif.toString('latin1', 0, 4) !== 'Exif') return true;
  try {
    const isLittleEndian = exif.toString('latin1', 6, 8) === 'II';
    const tiff = new DataView(exif.buffer, exif.byteOffset + 6, exif.length - 6);
    const directory = tiff.getUint32(4, isLittleEndian);
    for (let entry = tiff.getUint16(directory, isLittleEndian) - 1; entry >= 0; entry--) {
      const at = directory + 2 + 12 * entry;
      if (tiff.getUint16(at, isLittleEndian) !== ORIENTATION_TAG) continue;
      return tiff.getUint16(at + 8, isLittleEndian) === 1;
    }
    return true;
  } catch {
    return false;
  }
}

/** Markers from D0 to D9 have no length, and neither 00 nor FF is a marker. */
const startsSegment = (marker: number) =>
  marker >= 0xc0 && marker < 0xff && (marker < 0xd0 || marker > 0xd9);

/** Each segment with its marker and length, up to the first scan's header, and where that ends. */
function segmentsOf(bytes: Buffer) {
  const segments: Buffer[] = [];
  let at = 2;
  while (segments.at(-1)?.[1] !== MARKER.scan) {
    while (at < bytes.length && !(bytes[at] === 0xff && startsSegment(bytes[at + 1]))) at++;
    const end = at + 2 + (at + 4 > bytes.length ? 2 : Math.max(bytes.readUInt16BE(at + 2), 2));
    if (end > bytes.length) throw new Error('it ends before its first scan');
    segments.push(bytes.subarray(at, end));
    at = end;
  }
  return { segments, end: at };
}

export function readJpegHeader(bytes: Buffer): JpegHeader {
  const { segments, end } = segmentsOf(bytes);
  const withMarker = (marker: number) => segments.filter((segment) => segment[1] === marker);
  const frame = segments.find(([, marker]) => marker >> 4 === 0xc && !NOT_FRAMES.includes(marker));
  if (!frame || frame.length < 10) throw new Error('it has no frame header');

  const head = Buffer.concat([bytes.subarray(0, 2), ...segments]);
  const jfif = head.indexOf('JFIF\0', 0, 'latin1');
  if (jfif >= 4 && head[jfif - 3] === MARKER.jfif) head[jfif + 5] = 1;
  if (frame[1] <= MARKER.extended) head.set(WHOLE_SCAN, head.length - WHOLE_SCAN.length);
  const isTidy = head.equals(bytes.subarray(0, end));

  return {
    height: frame.readUInt16BE(5),
    width: frame.readUInt16BE(7),
    channels: frame[9],
    isUsualProcess: frame[4] === 8 && DCT_FRAMES.includes(frame[1]),
    isUpright: withMarker(MARKER.exif).every((segment) => isUpright(segment.subarray(4))),
    hasProfile: withMarker(MARKER.icc).length > 0,
    dataStart: head.length,
    file: isTidy ? bytes : Buffer.concat([head, bytes.subarray(end)]),
  };
}

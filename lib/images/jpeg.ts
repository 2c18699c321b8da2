// Plain JPEGs, through zune-jpeg, which decodes a small one several times faster than sharp can
// set up its pipeline. It forgives damage, and a panic in it would end the process. So it is shown
// only the commonest kind of file, with tables that were checked here; any doubt goes to sharp.

import { createRequire } from 'node:module';
import type { OpenImage } from './decode.js';
import type { Raster, Size } from './pixels.js';

const MARKER = {
  frame: 0xc0,
  huffman: 0xc4,
  end: 0xd9,
  scan: 0xda,
  quantisation: 0xdb,
  exif: 0xe1,
  profile: 0xe2,
  adobe: 0xee,
  comment: 0xfe,
};

const ORIENTATION_TAG = 0x112;

const START = Buffer.of(0xff, 0xd8);

/**
 * Goes after the data. No Huffman code is all ones, so decoding fails here at the latest, and
 * zune-jpeg fills every later row of blocks with FILLER. The picture is declared one row of blocks
 * taller than it is: that row is filled only if decoding failed within the real picture.
 */
const TRIPWIRE = Buffer.from(`${'ff00'.repeat(16)}ffd9`, 'hex');
const FILLER = 128;

/** Anything smaller than one row of blocks is too rare to risk. */
const LEAST_SIDE = 16;

/** From this ratio on sharp is the faster, as it lets libjpeg skip the finest detail. */
const LEAST_REDUCTION = 3;

function loadDecoder(): typeof import('@napi-rs/image').Transformer | undefined {
  try {
    return createRequire(import.meta.url)('@napi-rs/image').Transformer;
  } catch {
    return undefined; // It has no binary for this platform.
  }
}

const Transformer = loadDecoder();

export const hasQuickDecoder = Transformer !== undefined;

function isUpright(exif: Buffer): boolean {
  if (exif.toString('latin1', 0, 4) !== 'Exif') return true;
  const isLittleEndian = exif.toString('latin1', 6, 8) === 'II';
  const tiff = new DataView(exif.buffer, exif.byteOffset + 6, exif.length - 6);
  const directory = tiff.getUint32(4, isLittleEndian);
  for (let entry = tiff.getUint16(directory, isLittleEndian) - 1; entry >= 0; entry--) {
    const at = directory + 2 + 12 * entry;
    if (tiff.getUint16(at, isLittleEndian) !== ORIENTATION_TAG) continue;
    return (
      tiff.getUint32(at + 4, isLittleEndian) === 1 && tiff.getUint16(at + 8, isLittleEndian) === 1
    );
  }
  return true;
}

/** Eight-bit grey or YCbCr, with the colour at full or half resolution. */
function isPlainFrame(frame: Buffer): boolean {
  const components = frame.toString('hex', 5);
  return frame[0] === 8 && /^(0101110[01]|0301(11|21|22)0[01]02110[01]03110[01])$/.test(components);
}

/** One scan of every coefficient of every component. */
function isPlainScan(scan: Buffer, channels: number): boolean {
  return (
    scan[0] === channels &&
    /^(0101[01]{2}|0301[01]{2}02[01]{2}03[01]{2})003f00$/.test(scan.toString('hex'))
  );
}

/** Each table must be a prefix code that leaves out all ones, for values of eight-bit samples. */
function arePlainCodes(tables: Buffer): boolean {
  let at = 0;
  while (at < tables.length) {
    let [count, space] = [0, 2 ** 16];
    for (let length = 1; length <= 16; length++) {
      count += tables[at + length];
      space -= tables[at + length] << (16 - length);
    }
    if (!(space > 0 && count > 0)) return false;
    const isDc = tables[at] < 16;
    for (let value = at + 17; value < at + 17 + count; value++) {
      if (isDc ? tables[value] > 11 : (tables[value] & 15) > 10) return false;
    }
    at += 17 + count;
  }
  return at === tables.length;
}

interface Layout extends Size {
  /** The frame's header, and the segments that the decoder needs, that one among them. */
  frame: Buffer;
  segments: Buffer[];
  /** Where the compressed data starts. */
  start: number;
}

/** Undefined unless the file is plain. Reading past the end of a malformed one throws. */
function layoutOf(bytes: Buffer): Layout | undefined {
  const segments: Buffer[] = [];
  let frame: Buffer | undefined;
  for (let at = START.length; bytes[at] === 0xff; ) {
    const marker = bytes[at + 1];
    const segment = bytes.subarray(at, at + 2 + bytes.readUInt16BE(at + 2));
    const content = segment.subarray(4);
    at += segment.length;

    if (marker === MARKER.exif && !isUpright(content)) return undefined;
    if (marker === MARKER.profile) return undefined;
    if (marker === MARKER.adobe && content[11] !== 1) return undefined; // 1 means YCbCr.
    if (marker >> 4 === 0xe || marker === MARKER.comment) continue;

    segments.push(segment.subarray(0, 4), content);
    if (marker === MARKER.scan && frame && isPlainScan(content, frame[5])) {
      const [height, width] = [frame.readUInt16BE(1), frame.readUInt16BE(3)];
      if (Math.min(width, height) < LEAST_SIDE) return undefined;
      return { width, height, frame, segments, start: at };
    }
    if (marker === MARKER.frame && !frame && isPlainFrame(content)) frame = content;
    else if (marker === MARKER.huffman && arePlainCodes(content)) continue;
    else if (marker !== MARKER.quantisation) return undefined;
  }
  return undefined;
}

function decode(bytes: Buffer, layout: Layout): Raster | undefined {
  const { width, height, frame, segments, start } = layout;
  let end = bytes.indexOf(0xff, start);
  while (end >= 0 && bytes[end + 1] === 0) end = bytes.indexOf(0xff, end + 2);
  if (!Transformer || end < 0 || bytes[end + 1] !== MARKER.end) return undefined;

  const channels = frame[5];
  const blockHeight = 8 * (frame[7] & 15);
  const spareRow = blockHeight * Math.ceil(height / blockHeight);
  const taller = Buffer.from(frame);
  taller.writeUInt16BE(spareRow + blockHeight, 1);
  const head = segments.map((segment) => (segment === frame ? taller : segment));
  const file = Buffer.concat([START, ...head, bytes.subarray(start, end), TRIPWIRE]);

  const samples = new Transformer(file).rawPixelsSync();
  const line = width * channels;
  const spare = samples.subarray((spareRow + 1) * line, (spareRow + 2) * line);
  if (samples.length !== (spareRow + blockHeight) * line) return undefined;
  if (spare.every((sample) => sample === FILLER)) return undefined;
  return { data: samples.subarray(0, height * line), width, height, channels };
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** `openAny` opens what is not plain, names any damage, and can reduce a photo as it decodes. */
export async function openJpeg(
  bytes: Buffer,
  openAny: (bytes: Buffer) => Promise<OpenImage>,
): Promise<OpenImage> {
  const layout = attempt(() => layoutOf(bytes));
  if (!layout) return openAny(bytes);
  return {
    width: layout.width,
    height: layout.height,
    async read(options) {
      const isPhoto = options?.size && layout.width >= LEAST_REDUCTION * options.size.width;
      const raster = isPhoto ? undefined : attempt(() => decode(bytes, layout));
      return raster ?? (await openAny(bytes)).read(options);
    },
  };
}

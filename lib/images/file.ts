// Reads an image's file on demand, because a stack may be far larger than the page that is wanted.
// Reads are synchronous: they block only this worker, and leave libuv's threads to the host.

import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { bytesOf } from '../base/bytes.js';
import { HyperfeaturesError, messageOf } from '../base/errors.js';
import { clamp } from '../base/matrix.js';
import { checkBytes, type ImageLimits } from './limits.js';
import { onDisk } from './names.js';
import { type FilePart, isFilePart } from './pixels.js';

export interface ImageFile {
  size: number;
  /** A cache key that changes with the content. Absent for bytes in memory. */
  key?: string;
  /** Gives fewer bytes where the file ends. */
  read(start: number, length: number): Buffer;
}

/** The size of the first read, which covers most files whole. */
const FIRST_BYTES = 2 ** 18;

function usingFile<T>(file: string, work: (descriptor: number) => T): T {
  let descriptor: number | undefined;
  try {
    // Without O_NONBLOCK, opening a named pipe would hang.
    descriptor = openSync(onDisk(file), constants.O_RDONLY | constants.O_NONBLOCK);
    return work(descriptor);
  } catch (error) {
    // The system's message ends with the call and the path, which the caller knows.
    const cause = messageOf(error).replace(/, \w+( '.*')?$/s, '');
    throw new HyperfeaturesError('IMAGE_UNREADABLE', `The file cannot be read: ${cause}`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function readRange(descriptor: number, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let done = 0;
  for (let more = 1; more > 0 && done < length; done += more) {
    more = readSync(descriptor, bytes, done, length - done, start + done);
  }
  return bytes.subarray(0, done);
}

function openOnDisk(
  { file, start: offset = 0, size: given }: Partial<FilePart> & { file: string },
  ahead: number,
) {
  const { size, key, first } = usingFile(file, (descriptor) => {
    const status = fstatSync(descriptor);
    if (!status.isFile()) throw new Error('it is not a regular file');
    const size = clamp(given ?? status.size, 0, status.size - offset);
    return {
      size,
      key: [status.dev, status.ino, status.ctimeMs, file, offset, size].join(),
      first: readRange(descriptor, offset, Math.min(size, ahead)),
    };
  });
  function read(start: number, length: number): Buffer {
    const end = Math.min(start + length, size);
    if (end <= Math.max(first.length, start)) return first.subarray(start, end);
    return usingFile(file, (descriptor) => readRange(descriptor, offset + start, end - start));
  }
  return { size, key, read };
}

/** The first `ahead` bytes are read at once. */
export function openFile(source: string | FilePart | Uint8Array, ahead = FIRST_BYTES): ImageFile {
  if (typeof source === 'string') return openOnDisk({ file: source }, ahead);
  if (isFilePart(source)) {
    if (source.problem) throw new HyperfeaturesError('IMAGE_CORRUPT', source.problem);
    return openOnDisk(source, ahead);
  }
  const bytes = bytesOf(source);
  return { size: bytes.length, read: (start, length) => bytes.subarray(start, start + length) };
}

export function readWhole({ size, read }: ImageFile, limits: ImageLimits): Buffer {
  checkBytes(size, limits);
  return read(0, size);
}

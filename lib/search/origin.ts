// Identifies the file that holds an image, and its present content, without reading it.

import { realpathSync, statSync } from 'node:fs';
import { stackOf } from '../images/decode.js';
import { onDisk } from '../images/names.js';
import { type ImageSource, isFilePart } from '../images/pixels.js';

/** A file can change twice within one tick of its clock, which on some file systems is 2 s. */
const TICK_MILLISECONDS = { fine: 20, coarse: 2000 };

export interface Origin {
  /** What tells the image from all others, by whichever path or symbolic link it is reached. */
  place: string;
  /** What changes with its content. Absent if it may yet change unseen. */
  stamp?: string;
  bytes: number;
  modified: number;
}

/** Undefined for an image that is in memory, or whose file cannot be reached. */
export function originOf(image: ImageSource): Origin | undefined {
  const { stack, page } = stackOf(image);
  const part = typeof stack === 'string' ? { file: stack, start: 0, size: undefined } : stack;
  if (!isFilePart(part)) return undefined;
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(onDisk(part.file));
    const real = realpathSync.native(onDisk(part.file), 'latin1');
    const tick = ctimeMs % 10 === 0 ? TICK_MILLISECONDS.coarse : TICK_MILLISECONDS.fine;
    const isSettled = Math.abs(Date.now() - ctimeMs) > tick;
    return {
      place: JSON.stringify([real, part.start, part.size, page]),
      stamp: isSettled ? [ino, size, mtimeMs, ctimeMs].join() : undefined,
      bytes: part.size ?? size,
      modified: mtimeMs,
    };
  } catch {
    return undefined;
  }
}

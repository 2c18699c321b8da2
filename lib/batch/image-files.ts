// Names the file that a run writes for each image, such as its overlay.
//
// The name depends only on where the image is and where the folder is. So two images never share
// a file, whichever runs and working directories they come from, and no run has to remember any.

import { hash } from 'node:crypto';
import path from 'node:path';

/** What some file system refuses in a name, and `~`, which marks the names that are made up here. */
const UNSAFE = /[\p{Cc}\p{Cs}\\/:*?"<>|~]/gu;

/** A name has 255 bytes at most. This leaves room for a digest and a suffix. */
const MAX_NAME_BYTES = 200;
/** A character takes up to four bytes. */
const SHORTENED_LENGTH = MAX_NAME_BYTES / 4;

/** A safe likeness of a name, with 48 bits of its digest to tell it from others. */
function digested(name: string): string {
  const likeness = [...name.replace(UNSAFE, '_')].slice(0, SHORTENED_LENGTH).join('');
  return `${likeness}~${hash('sha1', Buffer.from(name, 'utf16le')).slice(0, 12)}`;
}

const safe = (name: string) =>
  name.search(UNSAFE) < 0 && Buffer.byteLength(name) <= MAX_NAME_BYTES ? name : digested(name);

/** Keeps the extension, so that a.jpg and a.png differ. Only a.png loses it, so `a` cannot stay. */
function stemOf(name: string): string {
  if (!name.includes('.')) return digested(name);
  return safe(name).replace(/^([^.~]+)\.png$/, '$1');
}

/** A folder with a PNG for each image, at the image's own path as seen from beside the folder. */
export class ImageFiles {
  readonly #root: string;

  /** `suffix` is like ".overlay.png". Every path, given or returned, is as seen from `directory`. */
  constructor(
    readonly folder: string,
    private readonly suffix: string,
    private readonly directory = '.',
  ) {
    this.#root = path.resolve(directory, folder);
  }

  fileFor(image: string): string {
    const file = path.resolve(this.directory, image);
    const steps = path.relative(path.dirname(this.#root), file).split(path.sep);
    const name = stemOf(steps.pop() as string);
    const down = steps.filter((step) => step !== '..');
    const up = steps.length > down.length ? [`up~${steps.length - down.length}`] : [];
    return path.join(this.folder, ...up, ...down.map(safe), `${name}${this.suffix}`);
  }

  /** Whether a file is one of these. */
  has(file: string): boolean {
    return (
      file.endsWith(this.suffix) &&
      path.resolve(this.directory, file).startsWith(path.join(this.#root, path.sep))
    );
  }
}

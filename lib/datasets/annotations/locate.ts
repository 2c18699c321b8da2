// Finds the images that an annotation file names. Labelling tools often record their own copy of an
// image: a URL or a path on another machine, under a name that they changed on upload.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import { resolveFrom } from '../lists.js';
import { namesIn } from './listings.js';

/** Label Studio's `1a2b3c4d-` or `1a2b3c4d__`, or a UUID. An eight-digit date does not match. */
const UPLOAD_PREFIX =
  /^(?!(19|20)\d\d[01]\d[0-3]\d)[\da-f]{8}((-[\da-f]{4}){3}-[\da-f]{12}[-_]+|-|__)(?=.)/;

/** Roboflow renames `cat.png` as `cat_png.rf.HASH.jpg`. */
const ROBOFLOW_SUFFIX = /_([a-z]+)\.rf\.[\da-z]+\.\w+$/i;

/** A file's name before a labelling tool changed it. */
export const nameBeforeUpload = (name: string) =>
  name.replace(ROBOFLOW_SUFFIX, '.$1').replace(UPLOAD_PREFIX, '');

/** The path within a URL. Label Studio serves local files as `/data/local-files/?d=PATH`. */
function pathWithin(written: string): string {
  const [, served] = written.match(/\?d=([^&]+)/) ?? [];
  const [, address] = written.match(/^[a-z][a-z\d+.-]+:\/\/[^/]*\/([^?#]*)/i) ?? [];
  const encoded = served ?? address;
  return (encoded === undefined ? written : percentDecoded(encoded)).replaceAll('\\', '/');
}

/** Searches some folders, and caches their listings. */
class Locator {
  readonly #listings = new Map<string, Map<string, string[]>>();

  /** `folders` are where the usual layouts keep images, the likeliest first. */
  constructor(private readonly folders: string[]) {}

  /** The file at exactly this path. */
  exactly(written: string): string | undefined {
    return this.folders.map((folder) => resolveFrom(folder, written)).find(existsSync);
  }

  /**
   * The file that matches the longest suffix of this path. `agreement` counts the matching folders.
   */
  byEnding(written: string): { file: string; agreement: number } | undefined {
    const parents = pathWithin(written).split('/');
    const name = parents.pop() ?? '';
    const spellings = [name, percentDecoded(name)].map((one) => one.normalize());
    for (let agreement = parents.length; agreement >= 0; agreement--) {
      const ending = parents.slice(parents.length - agreement);
      for (const folder of this.folders) {
        const file = this.#namesakeIn(path.join(folder, ...ending), spellings);
        if (file !== undefined) return { file, agreement };
      }
    }
    return undefined;
  }

  /** The name of an image that was not found, for messages and for matching with other inputs. */
  missing(written: string): string {
    return resolveFrom(this.folders[0], pathWithin(written));
  }

  /** Either the file or the annotation may have the name from before the upload. */
  #namesakeIn(folder: string, spellings: string[]): string | undefined {
    const listing = this.#list(folder);
    const files = [...spellings, ...spellings.map(nameBeforeUpload)].map((name, turn) => {
      const namesakes = listing.get(name) ?? [];
      const own = namesakes.find((file) => file.normalize() === name);
      return own ?? (turn < spellings.length && namesakes.length === 1 ? namesakes[0] : undefined);
    });
    const file = files.find((one) => one !== undefined);
    return file && path.join(folder, file);
  }

  /** A folder's files, under their own names and under those from before an upload. */
  #list(folder: string): Map<string, string[]> {
    const known = this.#listings.get(folder);
    if (known) return known;
    const listing = new Map<string, string[]>();
    this.#listings.set(folder, listing);
    for (const file of namesIn(folder)) {
      for (const name of new Set([file.normalize(), nameBeforeUpload(file.normalize())])) {
        listing.set(name, [...(listing.get(name) ?? []), file]);
      }
    }
    return listing;
  }
}

/** `folders` are relative to the annotation's file. */
export const locatorFor = (file: string, folders: string[]) =>
  new Locator(folders.map((folder) => path.join(path.dirname(file), folder)));

/**
 * The image of a file that annotates only one. Files are often renamed in pairs after they are
 * annotated, so the file's own name counts for more than the name that is `written` in it.
 */
export function imageOfSidecar(file: string, written = ''): string {
  const extensions = [path.extname(written) || '.jpg', '.jpg', '.png', '.jpeg', '.JPG', '.JPEG'];
  const namesakes = extensions.map((extension) => path.parse(file).name + extension);
  const names = [...namesakes, written].filter(Boolean);
  const locator = locatorFor(file, ['.', '../JPEGImages', '../images']);
  const name = names.find((one) => locator.exactly(one)) ?? names[0];
  return locator.exactly(name) ?? locator.missing(name);
}

/**
 * The file for each path. If several paths resolve to one file, only the best match gets it, so
 * that no image takes another's boxes.
 */
export function locateAll(locator: Locator, paths: string[]): string[] {
  const found = [...new Set(paths)].flatMap((written) => {
    const exact = locator.exactly(written);
    const place = exact ? { file: exact, agreement: Infinity } : locator.byEnding(written);
    return place ? [{ written, ...place }] : [];
  });
  const claims = Map.groupBy(found, ({ file }) => file);
  const files = new Map<string, string>();
  for (const [file, rivals] of claims) {
    for (const { written, agreement } of rivals) {
      const isBest = rivals.every(
        (other) => other.written === written || other.agreement < agreement,
      );
      if (isBest || agreement === Infinity) files.set(written, file);
    }
  }
  return paths.map((written) => {
    const missing = locator.missing(written);
    return files.get(written) ?? (claims.has(missing) ? written : missing);
  });
}

// Finds files by their names in any letter case, as Windows and macOS do.

import { readdirSync } from 'node:fs';
import path from 'node:path';
import { hasImageExtension } from '../../images/formats.js';
import { nameOfBytes, onDisk } from '../../images/names.js';

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(onDisk(folder), 'buffer').map(nameOfBytes);
  } catch {
    return []; // Most of the places that are tried do not exist.
  }
}

const folded = (name: string) => name.normalize().toLowerCase();

const stemOf = (file: string) => path.parse(file).name;

/** Lists each folder once. */
export class Listings {
  /** For each folder, its entries by their folded stems. */
  readonly #folders = new Map<string, Map<string, string[]>>();

  /** The entry of a folder that has this name. One in the same letter case wins. */
  find(folder: string, name: string): string | undefined {
    const alike = this.#withStem(folder, stemOf(name)).filter(
      (entry) => folded(entry) === folded(name),
    );
    const entry = alike.includes(name) ? name : alike[0];
    return entry && path.join(folder, entry);
  }

  /** The file that is named after an image. `A.png` does not take the `a.txt` of an `a.png` beside it. */
  sidecarOf(image: string, folder: string, extension: string): string | undefined {
    const file = this.find(folder, `${stemOf(image)}.${extension}`);
    if (!file || stemOf(file) === stemOf(image)) return file;
    const isOwner = (entry: string) => stemOf(entry) === stemOf(file) && hasImageExtension(entry);
    return this.#withStem(path.dirname(image), stemOf(file)).some(isOwner) ? undefined : file;
  }

  #withStem(folder: string, stem: string): string[] {
    const entries = this.#folders.getOrInsertComputed(folder, () =>
      Map.groupBy(namesIn(folder), (name) => folded(stemOf(name))),
    );
    return entries.get(folded(stem)) ?? [];
  }
}

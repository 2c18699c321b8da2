// Finds the images that a list names within tar shards, as outputs name them: shard.tar/member.jpg.

import { types } from 'node:util';
import type { Example } from '../images/example.js';
import { splitPage, statOf } from '../images/names.js';
import { type FilePart, isFilePart } from '../images/pixels.js';
import { sharedCopy } from '../runtime/shared.js';
import { readTar } from './folders.js';

const MEMBER = /^(.+?\.(?:tar|tar\.gz|tgz))\/./is;

/**
 * Keeps one archive open, and reads it in a single pass if the names come in the archive's order.
 */
export class MemberFinder {
  #archive?: string;
  #unread?: AsyncGenerator<Example>;
  /**
   * The offsets of a plain tar's members. A compressed tar cannot seek, so only `#last` is cached.
   */
  readonly #places = new Map<string | undefined, FilePart>();
  #last?: { name: string; bytes: Uint8Array };

  /** An example that names no member is returned as it is. */
  async find(example: Example): Promise<Example> {
    const { image: name } = example;
    const archive = typeof name === 'string' && MEMBER.exec(name)?.[1];
    if (!archive) return example;
    if (archive !== this.#archive) {
      if (!(await statOf(archive))?.isFile()) return example;
      await this.close();
      this.#archive = archive;
      this.#places.clear();
    }
    const { file, page } = splitPage(name);
    const stack = await this.#read(archive, file);
    return stack
      ? { name, ...example, image: page === undefined ? stack : { stack, page } }
      : example;
  }

  async *findAll(examples: AsyncIterable<Example>): AsyncGenerator<Example> {
    for await (const example of examples) yield this.find(example);
  }

  async close(): Promise<void> {
    await this.#unread?.return(undefined);
    this.#unread = undefined;
  }

  async #read(archive: string, name: string): Promise<FilePart | Uint8Array | undefined> {
    const known = this.#last?.name === name ? this.#last.bytes : this.#places.get(name);
    if (known) return known;
    // A search that starts in mid-archive wraps around once.
    for (let passes = this.#unread ? 2 : 1; passes > 0;) {
      this.#unread ??= readTar(archive);
      const { done, value } = await this.#unread.next();
      if (done) {
        this.#unread = undefined;
        passes--;
      } else if (isFilePart(value.image)) {
        this.#places.set(value.name, value.image);
        if (value.name === name) return value.image;
      } else if (value.name === name && types.isUint8Array(value.image)) {
        this.#last = { name, bytes: sharedCopy(value.image) };
        return this.#last.bytes;
      }
    }
    return undefined;
  }
}

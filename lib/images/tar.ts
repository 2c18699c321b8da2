// Tar shards in the WebDataset layout: the files of one sample are adjacent, and share their path
// up to the first dot of the name. A sample's label is its .cls file, or else its folder.

import { createReadStream } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import tar from 'tar-stream';
import { messageOf } from '../errors.js';
import type { Example } from './example.js';
import { extensionOf, hasImageExtension, isClutter } from './formats.js';
import { DEFAULT_LIMITS } from './limits.js';
import type { ImageInput } from './pixels.js';

const LONGEST_LABEL = 1024;

interface Sample {
  key?: string;
  images: Example[];
  label?: string;
}

/**
 * An image in a plain tar is named by its place, and read when it is needed. One in a compressed
 * tar has no such place, so it comes as its bytes.
 */
export async function* readTar(archive: string): AsyncGenerator<Example> {
  const isCompressed = extensionOf(archive) !== 'tar';
  const entries = tar.extract({ allowUnknownFormat: true } as object);
  const streams = [
    createReadStream(archive, { highWaterMark: 2 ** 20 }),
    ...(isCompressed ? [createGunzip()] : []),
  ];
  pipeline([...streams, entries as unknown as NodeJS.WritableStream], () => {}); // The loop gets any error.

  let sample: Sample = { images: [] };
  const finished = () =>
    sample.images.map((example) => ({ ...example, label: sample.label ?? example.label }));
  try {
    for await (const entry of entries) {
      const {
        name,
        size = 0,
        type,
        byteOffset,
      } = entry.header as tar.Header & { byteOffset: number };
      const parts = name.split('/').filter((part) => part !== '.' && part !== '');
      const content = entry as AsyncIterable<Buffer>;
      if (type !== 'file' || parts.some(isClutter)) {
        entry.resume();
        continue;
      }
      const key = name.replace(/\.[^/]*$/, '');
      if (key !== sample.key) {
        yield* finished();
        sample = { key, images: [] };
      }
      if (hasImageExtension(name)) {
        let image: ImageInput = { file: archive, start: byteOffset, size };
        if (isCompressed && size <= DEFAULT_LIMITS.maxFileBytes) image = await buffer(content);
        else if (isCompressed)
          image = { file: archive, start: 0, size, problem: 'it is too large' };
        sample.images.push({
          image,
          name: `${archive}/${parts.join('/')}`,
          label: parts.length > 1 ? path.basename(path.dirname(name)) : undefined,
        });
      } else if (extensionOf(name) === 'cls' && size <= LONGEST_LABEL) {
        sample.label = (await text(content)).trim().normalize();
      }
      entry.resume();
    }
    yield* finished();
  } catch (error) {
    // What came before the damage is kept, and the rest is reported as one bad image.
    yield* finished();
    yield { image: { file: archive, start: 0, size: 0, problem: messageOf(error) }, name: archive };
  }
}

// Tar shards in the WebDataset layout: the files of one sample are adjacent, and share their path
// up to the first dot of the name. A sample's label is its .cls file, or else its folder.

import { createReadStream } from 'node:fs';
import { pipeline, Transform } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import tar from 'tar-stream';
import { coded, messageOf } from '../base/errors.js';
import type { Example } from '../images/example.js';
import { extensionOf, hasImageExtension, isClutter } from '../images/formats.js';
import { DEFAULT_LIMITS } from '../images/limits.js';
import { onDisk } from '../images/names.js';
import type { FilePart, ImageInput } from '../images/pixels.js';

/** A larger .cls file is not a label, and is not read into memory. */
const MAX_LABEL_BYTES = 1024;

interface Sample {
  key?: string;
  images: Example[];
  label?: string;
}

type Header = tar.Header & { size: number; byteOffset: number };

const unusable = (file: string, problem: string): FilePart => ({
  file,
  start: 0,
  size: 0,
  problem,
});

const isCompressed = (archive: string) => extensionOf(archive) !== 'tar';

const BLOCK = 512;

/**
 * tar-stream accepts an archive that is cut at any block boundary, so this checks for the block of
 * zeros that ends a complete one.
 */
async function* entriesOf(archive: string) {
  const entries = tar.extract({ allowUnknownFormat: true } as object);
  let [length, end, tail]: [number, number, Buffer] = [0, 0, Buffer.alloc(0)];
  const measure = new Transform({
    transform(chunk: Buffer, _, done) {
      length += chunk.length;
      tail = Buffer.concat([tail, chunk.subarray(-BLOCK)]).subarray(-BLOCK);
      done(null, chunk);
    },
  });
  const file = createReadStream(onDisk(archive), { highWaterMark: 2 ** 20 });
  const streams = [file, ...(isCompressed(archive) ? [createGunzip()] : []), measure, entries];
  pipeline(streams as NodeJS.ReadWriteStream[], () => {}); // The loop below gets any error.
  for await (const entry of entries) {
    const { byteOffset, size } = entry.header as Header;
    end = byteOffset + size;
    yield entry;
  }
  if (length < end + BLOCK || tail.some((byte) => byte !== 0)) throw new Error('it is cut short');
}

/**
 * An image in a plain tar is returned as an offset, and read when it is needed. A compressed tar
 * cannot seek, so its images are returned as bytes.
 */
async function imageOf(
  archive: string,
  { type, size, byteOffset }: Header,
  content: AsyncIterable<Buffer>,
): Promise<ImageInput> {
  if (type !== 'file') return unusable(archive, `The archive holds a ${type} in place of the file`);
  if (!isCompressed(archive)) return { file: archive, start: byteOffset, size };
  if (size <= DEFAULT_LIMITS.maxFileBytes) return buffer(content);
  return unusable(archive, `Its ${size} bytes are too many to read from a compressed archive`);
}

const examplesOf = ({ images, label }: Sample) =>
  images.map((example) => ({ ...example, label: label ?? example.label }));

export async function* readTar(archive: string): AsyncGenerator<Example> {
  let sample: Sample = { images: [] };
  try {
    for await (const entry of entriesOf(archive)) {
      const header = entry.header as Header;
      const content = entry as AsyncIterable<Buffer>;
      const parts = header.name.split('/').filter((part) => part !== '.' && part !== '');
      const isWanted = header.type !== 'directory' && !parts.some(isClutter);
      const key = header.name.replace(/\.[^/]*$/, '');
      if (isWanted && key !== sample.key) {
        yield* examplesOf(sample);
        sample = { key, images: [] };
      }
      if (isWanted && hasImageExtension(header.name)) {
        sample.images.push({
          image: await imageOf(archive, header, content),
          name: `${archive}/${parts.join('/')}`,
          label: parts.at(-2)?.normalize(),
        });
      } else if (isWanted && extensionOf(header.name) === 'cls' && header.size <= MAX_LABEL_BYTES) {
        sample.label = (await text(content)).trim().normalize();
      }
      entry.resume();
    }
    yield* examplesOf(sample);
  } catch (error) {
    // An I/O error may be transient, and must not be mistaken for a truncated archive.
    if ((error as NodeJS.ErrnoException).syscall === 'read') {
      throw coded('INPUT_NOT_FOUND', `${archive} cannot be read`, error);
    }
    // What came before the damage is kept, and the rest is reported as one bad image.
    yield* examplesOf(sample);
    yield {
      image: unusable(archive, `The archive is damaged: ${messageOf(error)}`),
      name: archive,
    };
  }
}

// Holds fingerprints in a temporary file, from which any thread can read them.

import { readSync } from 'node:fs';
import { ScratchFile } from '../runtime/scratch-file.js';
import { sharedDoubles } from '../runtime/shared.js';
import { type Fingerprint, unpackFingerprint } from './fingerprint.js';
import { KEYPOINT } from './keypoints.js';

/** Fingerprint i is the bytes from offsets[i] up to offsets[i + 1]. */
export interface Fingerprints {
  descriptor: number;
  offsets: Float64Array;
  /** How many they have in all. */
  keypoints: number;
}

/** Small writes are gathered until there are this many bytes. */
const BUFFER_BYTES = 2 ** 20;

export class FingerprintStore {
  readonly #file = new ScratchFile();
  readonly #offsets = [0];
  readonly #pending: Uint8Array[] = [];
  #keypoints = 0;

  async add(packed: Uint8Array): Promise<void> {
    this.#keypoints += unpackFingerprint(packed).keypoints.length / KEYPOINT.length;
    const end = this.#offsets[this.#offsets.length - 1] + packed.length;
    this.#offsets.push(end);
    const waiting = this.#pending.push(packed);
    if (end - this.#offsets[this.#offsets.length - 1 - waiting] >= BUFFER_BYTES)
      await this.#flush();
  }

  /** All that have been added. They can be read until the store is disposed of. */
  async finish(): Promise<Fingerprints> {
    await this.#flush();
    const offsets = sharedDoubles(this.#offsets.length);
    offsets.set(this.#offsets);
    return { descriptor: this.#file.descriptor as number, offsets, keypoints: this.#keypoints };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#file.close();
  }

  #flush(): Promise<void> {
    return this.#file.append(Buffer.concat(this.#pending.splice(0)));
  }
}

export function readFingerprint({ descriptor, offsets }: Fingerprints, image: number): Fingerprint {
  const bytes = Buffer.allocUnsafe(offsets[image + 1] - offsets[image]);
  if (readSync(descriptor, bytes, 0, bytes.length, offsets[image]) < bytes.length) {
    throw new Error('The temporary file of fingerprints was cut short');
  }
  return unpackFingerprint(bytes);
}

import { FLOATS_PER_MEGABYTE } from '../base/matrix.js';
import { ScratchFile } from './scratch-file.js';

/** Keeps vectors of one length for reading in any order: the first in memory, and the rest in a file. */
export class VectorStore {
  readonly #held: Float32Array[] = [];
  readonly #file = new ScratchFile();
  #count = 0;

  constructor(
    private readonly length: number,
    private readonly megabytes: number,
  ) {}

  /** Takes the vector for its own, and returns its index. */
  async add(vector: Float32Array): Promise<number> {
    if (this.#count * this.length < this.megabytes * FLOATS_PER_MEGABYTE) this.#held.push(vector);
    else await this.#file.append(vector);
    return this.#count++;
  }

  async read(index: number): Promise<Float32Array> {
    if (index < this.#held.length) return this.#held[index];
    const vector = new Float32Array(this.length);
    await this.#file.read(vector, (index - this.#held.length) * this.length);
    return vector;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#file.close();
  }
}

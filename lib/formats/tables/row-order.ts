// A digest of the order of an output's rows, which tells whether their list still names them.
//
// A path counts only from where it parts from the path above it, and the first only by its base
// name. So the digest survives a move of the data set. Base names alone would not tell cat/1.jpg
// from dog/1.jpg.

import { createHash } from 'node:crypto';

export class RowOrder {
  readonly #hash = createHash('sha256');
  #above?: string[];

  add(path: string): void {
    const steps = path.split(/[\\/]/);
    const above = this.#above ?? steps;
    let shared = 0;
    while (shared < steps.length - 1 && steps[shared] === above[shared]) shared++;
    this.#hash.update(`${steps.slice(shared).join('/')}\0`);
    this.#above = steps;
  }

  digest(): string {
    return this.#hash.digest('hex');
  }
}

// The SVM's rows: one block in memory, and any others in a temporary file.

import { blocksOf, FLOATS_PER_MEGABYTE, type Matrix, sliceRows } from '../../base/matrix.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { ScratchFile } from '../../runtime/scratch-file.js';
import { borrowFloats, recycle } from '../../runtime/spare.js';
import { blockRows } from '../learner.js';
import { learnMean } from '../projection.js';

const subtract = defineOperation(
  import.meta.url,
  'subtract',
  (_, { rows: { data, rows, cols }, centre }: { rows: Matrix; centre: Float32Array }) => {
    for (let row = 0, at = 0; row < rows; row++) {
      for (let col = 0; col < cols; col++) data[at++] -= centre[col];
    }
  },
);

/**
 * Rows are stored less the mean of the first block. Histograms share a large common part, which
 * would slow coordinate descent and make the penalty on the bias matter.
 */
export class RowStore {
  rows = 0;
  centre: Float32Array;
  readonly #buffer: Matrix;
  #loaded = 0;
  /** How many rows have had the centre taken off, and how many are in the file. */
  #centred = 0;
  #spilled = 0;
  readonly #spill = new ScratchFile();

  /** Memory is taken only as rows arrive, up to `megabytes`. */
  constructor(
    private readonly job: Job,
    readonly cols: number,
    megabytes: number,
  ) {
    const rows = Math.max(2, Math.floor((megabytes * FLOATS_PER_MEGABYTE) / cols));
    this.#buffer = { data: borrowFloats(rows * cols), rows, cols };
    this.centre = new Float32Array(cols);
  }

  /** How many rows a block holds. */
  get capacity(): number {
    return this.#buffer.rows;
  }

  get blocks(): number {
    return Math.ceil(this.rows / this.#buffer.rows);
  }

  async append(rows: Matrix): Promise<void> {
    const { capacity } = this;
    if (this.rows > 0) await this.load(this.blocks - 1);
    for (let done = 0; done < rows.rows;) {
      if (this.rows === (this.#loaded + 1) * capacity) {
        await this.#seal(true);
        this.#loaded++;
      }
      const used = this.rows % capacity;
      const part = sliceRows(rows, done, done + capacity - used);
      this.#buffer.data.set(part.data, used * this.cols);
      this.rows += part.rows;
      done += part.rows;
    }
  }

  /** Call it before reading. More rows may follow. */
  async finish(): Promise<void> {
    if (this.#centred < this.rows) await this.#seal(this.blocks > 1);
  }

  /** A block, in shared memory that the next call reuses, and the index of its first row. */
  async load(block: number): Promise<{ rows: Matrix; first: number }> {
    const { rows, first } = this.#place(block);
    if (block !== this.#loaded) {
      await this.#spill.read(rows.data, first * this.cols);
      this.#loaded = block;
    }
    return { rows, first };
  }

  async close(): Promise<void> {
    // After an abort, operations may still be writing to the rows.
    if (!this.job.signal?.aborted) recycle(this.#buffer.data);
    await this.#spill.close();
  }

  #place(block: number) {
    const first = block * this.#buffer.rows;
    return { rows: sliceRows(this.#buffer, 0, this.rows - first), first };
  }

  async #seal(spills: boolean): Promise<void> {
    const { rows, first } = this.#place(this.#loaded);
    if (this.#centred === 0) this.centre = await learnMean(this.job, rows);
    const parts = blocksOf(
      sliceRows(rows, this.#centred - first, rows.rows),
      blockRows(50 * this.cols),
    );
    this.#centred = this.rows;
    await this.job.all(
      subtract,
      parts.map((part) => ({ rows: part, centre: this.centre })),
    );
    if (!spills) return;
    await this.#spill.append(sliceRows(rows, this.#spilled - first, rows.rows).data);
    this.#spilled = this.rows;
  }
}

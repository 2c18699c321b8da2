import { type Backend, sparseCapacity } from '../backend/backend.js';
import { memoised } from '../base/collections.js';
import { HyperfeaturesError } from '../base/errors.js';
import type { Matrix, SparseMatrix } from '../base/matrix.js';

/** Buffers get this much headroom, so that slowly growing sizes do not reallocate every time. */
const GROWTH = 1.25;

/** Sparse offsets are 32-bit, and so is every index in the kernels. */
export const MAX_ELEMENTS = 2 ** 31 - 1;

/**
 * What one thread computes with: a backend, and memory that it reuses from image to image.
 * Scratch memory is known by name, is not cleared, and is valid until that name is next asked for.
 */
export class Context {
  readonly #buffers = new Map<string, ArrayBuffer>();
  readonly #derived = new WeakMap<object, unknown>();
  #nested?: Context;

  constructor(readonly backend: Backend) {}

  /** A second set of scratch buffers, for work that must not overwrite this context's results. */
  get nested(): Context {
    this.#nested ??= new Context(this.backend);
    return this.#nested;
  }

  floats(name: string, length: number): Float32Array {
    return new Float32Array(this.#buffer(name, length), 0, length);
  }

  doubles(name: string, length: number): Float64Array {
    return new Float64Array(this.#buffer(name, 2 * length), 0, length);
  }

  integers(name: string, length: number): Int32Array {
    return new Int32Array(this.#buffer(name, length), 0, length);
  }

  matrix(name: string, rows: number, cols: number): Matrix {
    return { data: this.floats(name, rows * cols), rows, cols };
  }

  /** Room for every entry. The pages that a kernel never reaches take no physical memory. */
  sparse(name: string, rows: number, cols: number): SparseMatrix {
    const capacity = sparseCapacity(rows, cols);
    const indices = this.integers(`${name} indices`, capacity);
    const offsets = this.integers(`${name} offsets`, rows + 1);
    return { data: this.floats(name, capacity), indices, offsets, rows, cols };
  }

  /** Caches what `derive` computes from a stage's parameters, until they are garbage-collected. */
  derived<T>(parameters: object, derive: () => T): T {
    return this.#derived.getOrInsertComputed(parameters, derive) as T;
  }

  #buffer(name: string, length: number): ArrayBuffer {
    if (length > MAX_ELEMENTS) {
      throw new HyperfeaturesError(
        'INVALID_OPTION',
        `These settings need ${length} numbers for the ${name}, and the limit is ${MAX_ELEMENTS}`,
      );
    }
    let buffer = this.#buffers.get(name);
    if (!buffer || buffer.byteLength < 4 * length) {
      buffer = new ArrayBuffer(4 * Math.min(Math.ceil(length * GROWTH), MAX_ELEMENTS));
      this.#buffers.set(name, buffer);
    }
    return buffer;
  }
}

/** This thread's context for a backend. */
export const contextFor = memoised((backend: Backend) => new Context(backend));

// Exact search: the stored rows stream past the queries, so memory does not grow with the rows.

import { HyperfeaturesError, invalid } from '../base/errors.js';
import {
  asRow,
  clamp,
  joinRows,
  type Matrix,
  normaliseRows,
  transpose,
  zeros,
} from '../base/matrix.js';
import { integer, parseOptions } from '../base/options.js';
import { type Inputs, listImages } from '../datasets/inputs.js';
import { encodeImages } from '../features/encode.js';
import { openFeatures, type StoredFeatures } from '../formats/tables/features.js';
import { nameOf } from '../images/example.js';
import { statOf } from '../images/names.js';
import type { Run, Skipped } from '../images/run.js';
import { pathOf } from '../images/source.js';
import type { Model } from '../model/model.js';
import { defineOperation, move } from '../runtime/operation.js';
import { type Shared, sharing, unpack } from '../runtime/shared.js';
import {
  type GivenModel,
  givenModel,
  modelOf,
  path,
  type SearchOptions,
  searchShape,
  startRun,
} from './options.js';

export interface SimilarOptions extends SearchOptions {
  /** An earlier output of `encode`. */
  in: string | URL;
  /** The model that made it, or that model's path. */
  model: GivenModel;
  /** How many images to give for each query. Default: 10. */
  top?: number;
}

export interface Neighbour {
  /** Absolute. */
  path: string;
  /** The cosine of the angle between the two vectors. */
  similarity: number;
  label?: string;
  id?: string;
}

export interface Similar {
  /** For each query that could be read, in order: the nearest stored images, nearest first. */
  results: { query: string; neighbours: Neighbour[] }[];
  skipped: Skipped[];
  warnings: string[];
}

const shape = {
  ...searchShape,
  in: path(),
  model: givenModel,
  top: integer(1, 2 ** 31 - 1).default(10),
};

/** The most queries in one pass over the stored rows, and the most rows in one operation. */
const QUERIES = { count: 4096, numbers: 2 ** 23 };
const ROWS = { count: 256, numbers: 2 ** 20 };

async function* chunksOf<T>(items: AsyncIterable<T>, limits: typeof ROWS, dimensions: number) {
  let chunk: T[] = [];
  for await (const item of items) {
    if (chunk.push(item) < Math.min(limits.count, limits.numbers / dimensions)) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
}

/** [rows x queries]. The queries have unit length. */
const cosinesOf = defineOperation(
  import.meta.url,
  'cosines',
  (context, input: { rows: Matrix; queries: Shared<Matrix> }) => {
    const { backend } = context;
    const queries = unpack(input.queries);
    const packed = context.derived(queries, () =>
      backend.packAffine({ weights: transpose(queries), bias: new Float32Array(queries.rows) }),
    );
    const cosines = zeros(input.rows.rows, queries.rows);
    backend.applyAffine(packed, normaliseRows(input.rows), cosines);
    return move(cosines.data);
  },
);

/** Keeps the `top` most similar of those offered. Of equals, it keeps the earliest. */
class Nearest {
  /** What a similarity must exceed to be worth offering. */
  floor = Number.NEGATIVE_INFINITY;
  #kept: Neighbour[] = [];

  constructor(private readonly top: number) {}

  offer(neighbour: Neighbour): void {
    if (this.#kept.push(neighbour) < 2 * this.top) return;
    this.#kept = this.sorted();
    this.floor = this.#kept[this.top - 1].similarity;
  }

  sorted(): Neighbour[] {
    return this.#kept.sort((a, b) => b.similarity - a.similarity).slice(0, this.top);
  }
}

/** A copy, so that it can be moved to another thread. */
function matrixOf(vectors: Float32Array[]): Matrix {
  const { data, rows, cols } = joinRows(vectors.map(asRow));
  return { data: move(rows === 1 ? data.slice() : data), rows, cols };
}

async function scan(run: Run, stored: StoredFeatures, vectors: Float32Array[], top: number) {
  const nearest = vectors.map(() => new Nearest(top));
  await sharing(normaliseRows(matrixOf(vectors)), async (queries) => {
    const blocks = run.job.ordered(
      chunksOf(stored.rows(), ROWS, stored.dimensions),
      async (block) => {
        const rows = matrixOf(block.map(({ vector }) => vector));
        return { block, cosines: await run.job.run(cosinesOf, { rows, queries }) };
      },
    );
    let done = 0;
    for await (const { block, cosines } of blocks) {
      let at = 0;
      for (const { path, label, id } of block) {
        for (const own of nearest) {
          const similarity = clamp(cosines[at++], -1, 1);
          if (similarity > own.floor)
            own.offer({ path, similarity, ...(label && { label }), ...(id && { id }) });
        }
      }
      done += block.length;
      run.progress('searching', done);
    }
  });
  return nearest.map((own) => own.sorted());
}

async function openStored(file: string, model: Model): Promise<StoredFeatures> {
  if (!(await statOf(file)))
    throw new HyperfeaturesError('INPUT_NOT_FOUND', `No file matches ${file}`);
  const stored = await openFeatures(file);
  if (!stored) throw invalid('in', 'an output of encode', file);
  if (model.isSourceOf(stored)) return stored;
  throw new HyperfeaturesError('INVALID_DATA', `${file} was made with another encoder`);
}

export async function findSimilar(queries: Inputs, options: SimilarOptions): Promise<Similar> {
  const parsed = parseOptions(shape, options);
  const run = startRun(parsed);
  await using resources = new AsyncDisposableStack();
  const model = await modelOf(parsed.model, parsed, resources);
  const encoding = model.encoding();
  const stored = await openStored(pathOf(parsed.in), model);

  const results: Similar['results'] = [];
  const encoded = run.mapImages('encoding', encodeImages, listImages(queries), encoding);
  for await (const chunk of chunksOf(encoded, QUERIES, stored.dimensions)) {
    const found = await scan(
      run,
      stored,
      chunk.map(({ value }) => value),
      parsed.top,
    );
    for (const [at, { example, index }] of chunk.entries()) {
      results.push({ query: nameOf(example, index), neighbours: found[at] });
    }
  }
  if (results.length === 0) throw run.noImages('search with');
  return { results, skipped: run.skipped, warnings: run.warnings };
}

import { readFile, stat } from 'node:fs/promises';
import { types } from 'node:util';
import type { BackendName } from './backend/backend.js';
import { coded, errorFrom, HyperfeaturesError, invalid } from './errors.js';
import { writeAtomically } from './formats/atomic.js';
import { readDocument, writeDocument } from './formats/document.js';
import { MODEL_FORMAT, type ModelDefinition } from './formats/model-schema.js';
import { bytesOf, checksumOf } from './formats/safetensors.js';
import { type EncodeSettings, encodeImages } from './hyperfeatures/encode.js';
import { vectorLength } from './hyperfeatures/levels.js';
import type { Example } from './images/example.js';
import { checkIterable, listImages } from './images/inputs.js';
import { DEFAULT_LIMITS, type ImageLimits } from './images/limits.js';
import type { ImageInput } from './images/pixels.js';
import { pathOf } from './images/source.js';
import { type ImageTask, mapImages, subjectOf } from './images/stream.js';
import { type CallOptions, integer, jobForCall, parseOptions, runShape } from './options.js';
import { type AnyIterable, Job, type RunOptions } from './runtime/job.js';
import { release, share } from './runtime/shared.js';
import { type ModelSummary, summarise } from './summary.js';
import type { Skipped } from './training.js';

export interface ModelOptions extends RunOptions, Partial<ImageLimits> {
  /** The most calls that may wait for a thread; more fail with OVERLOADED. Default: 10,000. */
  maxQueue?: number;
}

const LARGEST = Number.MAX_SAFE_INTEGER;

export const modelShape = {
  ...runShape,
  maxPixels: integer(1, 2 ** 31 - 1).default(DEFAULT_LIMITS.maxPixels),
  maxFileBytes: integer(1, 2 ** 31 - 1).default(DEFAULT_LIMITS.maxFileBytes),
  maxQueue: integer(0, LARGEST).default(10_000),
};

/** What a stream gives for each image: a result, or the reason that there is none. */
export type Streamed<Input, Result> = { index: number; input: Input } & (
  | (Result & { error?: undefined })
  | ({ [Key in keyof Result]?: undefined } & { error: HyperfeaturesError })
);

/** A trained model. Get one from {@link train} or {@link loadModel}. */
export class Model {
  /** The length of a feature vector. */
  readonly dimensions: number;
  /** The images that training could not use. Empty for a loaded model. */
  readonly skipped: readonly Skipped[];
  /** What training had to work around. Empty for a loaded model. */
  readonly warnings: readonly string[];

  readonly #definition: ModelDefinition;
  readonly #settings: EncodeSettings;
  readonly #maxQueue: number;
  readonly #calls = new Set<Promise<unknown>>();
  #job: Job;
  #hash?: string;
  #isClosed = false;

  /** @internal */
  constructor(
    definition: ModelDefinition,
    job: Job,
    { maxPixels, maxFileBytes, maxQueue }: ImageLimits & { maxQueue: number },
    origin: { hash?: string; skipped?: Skipped[]; warnings?: string[] },
  ) {
    this.dimensions = vectorLength(definition.encoder);
    this.skipped = origin.skipped ?? [];
    this.warnings = origin.warnings ?? [];
    this.#definition = definition;
    this.#settings = { encoder: share(definition.encoder), limits: { maxPixels, maxFileBytes } };
    this.#maxQueue = maxQueue;
    this.#job = job.until(undefined);
    this.#hash = origin.hash;
  }

  /** The SHA-256 that the model's file carries. Features of different models do not compare. */
  get hash(): string {
    this.#hash ??= checksumOf(this.toBuffer());
    return this.#hash;
  }

  /** What computes for this model, such as `{ name: 'native', simd: 'avx2' }`. */
  get backend(): { name: BackendName; simd: string } {
    const { name, simd } = this.#job.backend;
    return { name, simd };
  }

  /** The model's levels and settings, as `hyperfeatures inspect --json` prints them. */
  inspect(): ModelSummary {
    return summarise(this.#definition, this.hash);
  }

  /**
   * The feature vector of one image.
   *
   * @example
   * const vector = await model.encode('photo.jpg');
   */
  encode(image: ImageInput, options?: CallOptions): Promise<Float32Array> {
    return this.#runOne(encodeImages, image, options);
  }

  /**
   * Encodes many images on all the model's threads, and yields them in order. It reads the input
   * only a little ahead of the loop. A string is listed as by {@link listImages}.
   *
   * @example
   * for await (const { input, vector, error } of model.encodeAll(paths)) {
   *   if (error) console.warn(input, error.message);
   *   else index.add(input, vector);
   * }
   */
  encodeAll<Input extends ImageInput | Example = string>(
    images: AnyIterable<Input> | string,
    options?: CallOptions,
  ): AsyncGenerator<Streamed<Input, { vector: Float32Array }>> {
    return this.#runAll(encodeImages, images, options, (vector) => ({ vector }));
  }

  /** The bytes of the model's file. */
  toBuffer(): Buffer {
    return writeDocument(MODEL_FORMAT, this.#definition);
  }

  /**
   * Writes the model as one safetensors file, which appears whole or not at all.
   *
   * @example
   * await model.save('model.safetensors');
   */
  async save(file: string | URL): Promise<void> {
    await writeAtomically(checkedPath(file, 'a path'), this.toBuffer());
  }

  /** Waits for the calls under way, refuses later ones, and frees the threads' copies. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#calls);
    release(this.#settings.encoder);
  }

  /** @internal Computes on the calling thread, which saves a tiny command the pool's start. */
  runInline(): void {
    this.#job = this.#job.inline();
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new HyperfeaturesError('MODEL_CLOSED', 'The model has been closed');
  }

  #jobFor(options?: CallOptions): Job {
    this.#checkOpen();
    return jobForCall(this.#job, options);
  }

  async #runOne<Result>(
    task: ImageTask<EncodeSettings, Result>,
    image: ImageInput,
    options?: CallOptions,
  ): Promise<Result> {
    const job = this.#jobFor(options);
    if (this.#calls.size >= job.threads + this.#maxQueue) {
      const message = `${this.#maxQueue} calls are waiting already (maxQueue): try again later`;
      throw new HyperfeaturesError('OVERLOADED', message);
    }
    const settings = this.#settings;
    const call = job.run(task, { subjects: [subjectOf(image, 0, settings.limits)], settings });
    this.#calls.add(call);
    const [outcome] = await call.finally(() => this.#calls.delete(call));
    if (!outcome.failure) return outcome.value;
    const { code, message } = outcome.failure;
    throw errorFrom({
      code,
      message: typeof image === 'string' ? `${image}: ${message}` : message,
    });
  }

  async *#runAll<Input extends ImageInput | Example, Value, Result>(
    task: ImageTask<EncodeSettings, Value>,
    images: AnyIterable<Input> | string,
    options: CallOptions | undefined,
    present: (value: Value) => Result,
  ): AsyncGenerator<Streamed<Input, Result>> {
    const job = this.#jobFor(options);
    const inputs = typeof images === 'string' ? (pathsAt(images) as AsyncIterable<Input>) : images;
    checkIterable(inputs);
    for await (const { index, item, outcome } of mapImages(job, task, inputs, this.#settings)) {
      this.#checkOpen();
      job.throwIfAborted();
      const result = outcome.failure
        ? { error: errorFrom(outcome.failure) }
        : present(outcome.value);
      yield { index, input: item, ...result } as Streamed<Input, Result>;
    }
  }
}

async function* pathsAt(name: string): AsyncGenerator<ImageInput> {
  for await (const { image } of listImages(name)) yield image;
}

function checkedPath(file: unknown, expected: string): string {
  if (typeof file === 'string' || file instanceof URL) return pathOf(file);
  throw invalid('the model file', expected, file);
}

export interface LoadOptions extends ModelOptions {
  /** The most bytes in the model's file. Default: 1 GiB. */
  maxModelBytes?: number;
}

const loadShape = { ...modelShape, maxModelBytes: integer(1, 2 ** 31 - 1).default(2 ** 30) };

/**
 * Opens a model from its file, or from the file's bytes. Loading runs no code from the file.
 *
 * @example
 * const model = await loadModel('model.safetensors', { threads: 4 });
 */
export async function loadModel(
  file: string | URL | Uint8Array,
  options?: LoadOptions,
): Promise<Model> {
  const parsed = parseOptions(loadShape, options);
  const job = Job.start(parsed);
  const name = types.isUint8Array(file) ? 'The buffer' : checkedPath(file, 'a path or a Buffer');
  const unreadable = (error: unknown): never => {
    throw coded('MODEL_UNREADABLE', `The model ${name} cannot be read`, error);
  };
  const size = types.isUint8Array(file) ? file.length : (await stat(name).catch(unreadable)).size;
  if (size > parsed.maxModelBytes) {
    const limit = `the limit of ${parsed.maxModelBytes} (maxModelBytes, --max-model-bytes)`;
    throw new HyperfeaturesError('MODEL_TOO_LARGE', `${name} has ${size} bytes, over ${limit}`);
  }
  const bytes = types.isUint8Array(file) ? bytesOf(file) : await readFile(name).catch(unreadable);
  job.throwIfAborted();
  const { tree, hash } = readDocument(MODEL_FORMAT, bytes, name);
  return new Model(tree, job, parsed, { hash });
}

import type { BackendName } from '../backend/backend.js';
import { bytesOf } from '../base/bytes.js';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { type CallOptions, parseOptions } from '../base/options.js';
import type { MaskOptions } from '../datasets/annotations/mask.js';
import { maskSchemeFor } from '../datasets/examples.js';
import { type Inputs, withSplit } from '../datasets/inputs.js';
import {
  type Encoding,
  encodeImages,
  extractLocalFeatures,
  type LocalFeatures,
} from '../features/encode.js';
import { type Encoder, vectorLength } from '../features/levels.js';
import { saveFile } from '../formats/atomic.js';
import { type Stored, writeDocument } from '../formats/document.js';
import { checksumOf } from '../formats/safetensors.js';
import { type Example, exampleOf } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import type { ImageInput } from '../images/pixels.js';
import { Run, type Skipped } from '../images/run.js';
import { checkedPath } from '../images/source.js';
import type { AnyIterable, Job } from '../runtime/job.js';
import { release, type Shared, share } from '../runtime/shared.js';
import type { CrossValidation, Evaluation } from '../scoring/evaluation.js';
import type { GivenEncoder, HeldOut, Predictor } from '../tasks/task.js';
import { Calls, type Streamed } from './calls.js';
import {
  type EvaluateOptions,
  evaluateShape,
  type OverlayOptions,
  overlayShape,
  type PredictOptions,
  predictShape,
  type ReportOptions,
  type RunCallOptions,
  reportShape,
} from './options.js';
import { writeReport } from './results.js';
import { hashOfEncoder, MODEL_FORMAT, type ModelDefinition } from './schema.js';
import { type ModelSummary, summarise } from './summary.js';
import {
  checkFitsTask,
  type Learned,
  type Prediction,
  TASK_NAMES,
  type TaskName,
  taskOf,
} from './tasks.js';

/** A trained model. Get one from {@link train} or {@link loadModel}. */
export class Model {
  readonly task: TaskName;
  /** The length of a feature vector. Zero for a task that has none, such as 'segment'. */
  readonly dimensions: number;
  /** The labels that the model gives. Empty for the task 'encode'. */
  readonly classes: readonly string[];
  /** The images that training could not use. Empty for a loaded model. */
  readonly skipped: readonly Skipped[];
  /** What training had to work around. Empty for a loaded model. */
  readonly warnings: readonly string[];
  /** What training chose by validation, in words. Empty for a loaded model, whose settings have the values. */
  readonly notes: readonly string[];
  /** The figures of training's own validation, for a model that has just been trained to predict. */
  readonly heldOut?: HeldOut;
  /** The figures on held-out images, for a model that has just been trained with `folds`. */
  readonly crossValidation?: CrossValidation;

  readonly #definition: ModelDefinition;
  readonly #shared: Shared<ModelDefinition>;
  readonly #limits: ImageLimits;
  readonly #calls: Calls;
  readonly #stored?: Stored;
  #hash?: string;

  /** @internal */
  constructor(
    definition: ModelDefinition,
    job: Job,
    { maxPixels, maxFileBytes, maxQueue }: ImageLimits & { maxQueue: number },
    origin: {
      stored?: Stored;
      skipped?: Skipped[];
      warnings?: string[];
      notes?: string[];
      heldOut?: HeldOut;
      crossValidation?: CrossValidation;
    },
  ) {
    this.task = definition.task;
    this.dimensions = vectorLength(definition.encoder ?? { streams: [] });
    this.classes = taskOf(this.task)
      .summarise(definition)
      .classes.map(({ label }) => label);
    this.skipped = origin.skipped ?? [];
    this.warnings = origin.warnings ?? [];
    this.notes = origin.notes ?? [];
    this.heldOut = origin.heldOut;
    this.crossValidation = origin.crossValidation;
    this.#definition = definition;
    this.#shared = share(definition);
    this.#limits = { maxPixels, maxFileBytes };
    this.#calls = new Calls(job.until(undefined), maxQueue);
    this.#stored = origin.stored;
    this.#hash = origin.stored?.hash;
  }

  /** The SHA-256 that the model's file carries. */
  get hash(): string {
    this.#hash ??= checksumOf(this.toBuffer());
    return this.#hash;
  }

  /** The SHA-256 of the encoder alone. Two vectors compare only if their models agree on it. */
  get encoderHash(): string | undefined {
    const { encoder } = this.#definition;
    return encoder && hashOfEncoder(encoder);
  }

  /** What computes for this model, such as `{ name: 'native', simd: 'avx2' }`. */
  get backend(): { name: BackendName; simd: string } {
    const { name, simd } = this.#calls.job.backend;
    return { name, simd };
  }

  /**
   * The feature vector of one image.
   *
   * @example
   * const vector = await model.encode('photo.jpg');
   */
  async encode(image: ImageInput, options?: CallOptions): Promise<Float32Array> {
    return this.#calls.one({ operation: encodeImages, settings: this.encoding() }, image, options);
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
    const work = () => ({ operation: encodeImages, settings: this.encoding() });
    return this.#calls.all(work, images, options, (vector) => ({ vector }));
  }

  /**
   * Each level's local features, with their positions and scales.
   *
   * @example
   * const [base, second] = await model.localFeatures('photo.jpg');
   */
  async localFeatures(image: ImageInput, options?: CallOptions): Promise<LocalFeatures[]> {
    return this.#calls.one(
      { operation: extractLocalFeatures, settings: this.encoding() },
      image,
      options,
    );
  }

  /**
   * An image's label or verdict, or its score maps.
   *
   * @example
   * const { label, probabilities } = await model.predict(buffer);
   */
  async predict(image: ImageInput, options?: PredictOptions): Promise<Prediction> {
    return this.#calls.one(this.#predicting(options), image, { signal: options?.signal });
  }

  /**
   * As {@link encodeAll}, for predictions.
   *
   * @example
   * for await (const { input, prediction } of model.predictAll('photos/')) console.log(input, prediction);
   */
  predictAll<Input extends ImageInput | Example = string>(
    images: AnyIterable<Input> | string,
    options?: PredictOptions,
  ): AsyncGenerator<Streamed<Input, { prediction: Prediction }>> {
    const work = () => this.#predicting(options);
    return this.#calls.all(work, images, { signal: options?.signal }, (prediction) => ({
      prediction,
    }));
  }

  /**
   * A PNG of the upright image at its own size, with a prediction drawn over it. Given an example
   * that has boxes or a mask, it also outlines those.
   *
   * @example
   * await writeFile('overlay.png', await model.overlay(photo, await model.predict(photo)));
   */
  async overlay(
    image: ImageInput | Example,
    prediction: Prediction,
    options?: OverlayOptions,
  ): Promise<Buffer> {
    if (prediction instanceof Promise) {
      throw invalid('the prediction', 'awaited', prediction, 'INVALID_DATA');
    }
    const parsed = parseOptions(overlayShape, options);
    const { drawOverlays } = await import('../report/overlay.js');
    const [example, classes] = [exampleOf(image), [...this.classes]];
    const stored = this.#definition as MaskOptions;
    const masks =
      example.mask &&
      (await maskSchemeFor(this.#run(parsed), [example], { ...parsed, classes }, stored));
    const settings = { limits: this.#limits, classes, prediction, masks: masks || undefined };
    const call = { signal: parsed.signal };
    return bytesOf(await this.#calls.one({ operation: drawOverlays, settings }, image, call));
  }

  /**
   * An indexed PNG of the upright image's size, from a prediction. Index 0 is the background,
   * and index i is `classes[i - 1]`.
   *
   * @example
   * await writeFile('mask.png', await model.mask(await model.predict(photo)));
   */
  mask(prediction: Prediction, options?: CallOptions): Promise<Buffer> {
    return this.#calls.queue(options, async (job) => {
      const { checkedMaps, drawMask } = await import('../report/mask.js');
      return bytesOf(await job.run(drawMask, checkedMaps(this.classes, prediction, this.#limits)));
    });
  }

  /**
   * Measures the model on labelled images.
   *
   * @example
   * const { meanClassAccuracy, intervals } = await model.evaluate('test.csv');
   */
  async evaluate(inputs: Inputs, options?: EvaluateOptions): Promise<Evaluation> {
    const parsed = parseOptions(evaluateShape, options);
    const run = this.#run(parsed);
    const { evaluate } = this.predictor();
    checkFitsTask(this.task, parsed);
    const { evaluation, testSet } = await evaluate(
      run,
      this.#definition,
      withSplit(inputs, 'val'),
      parsed,
      this.isSourceOf,
    );
    if (parsed.report !== undefined) {
      const summary = this.inspect();
      const threshold = parsed.threshold ?? summary.threshold;
      await writeReport(run, parsed.report, { ...summary, threshold }, { evaluation, testSet });
    }
    return evaluation;
  }

  /** The model's levels and settings, as `hyperfeatures inspect --json` prints them. */
  inspect(): ModelSummary {
    return summarise(this.#definition, this.hash, this.#stored?.version ?? MODEL_FORMAT.version);
  }

  /**
   * Writes an HTML page that draws the model's words.
   *
   * @example
   * await model.report('words.html', { images: 'photos/' });
   */
  async report(file: string | URL, options?: ReportOptions): Promise<void> {
    const parsed = parseOptions(reportShape, options);
    const output = checkedPath('the report', file);
    const { modelPage } = await import('../report/model.js');
    const page = await modelPage(
      this.#run(parsed),
      this.#definition,
      this.inspect(),
      parsed.images,
    );
    await saveFile(output, page);
  }

  /** The bytes of the model's file. For a loaded model, they are those that it was loaded from. */
  toBuffer(): Buffer {
    if (this.#stored) return Buffer.concat(this.#stored.pieces);
    return writeDocument(MODEL_FORMAT, this.#definition);
  }

  /**
   * Writes the model as one safetensors file, which appears whole or not at all.
   *
   * @example
   * await model.save('model.safetensors');
   */
  async save(file: string | URL): Promise<void> {
    await saveFile(checkedPath('the model file', file), this.toBuffer());
  }

  /** Waits for the single calls under way, refuses later ones, and frees the threads' copies. */
  async close(): Promise<void> {
    await this.#calls.close();
    release(this.#shared);
  }

  /** @internal Computes on the calling thread, which saves a tiny command the pool's start. */
  runInline(): void {
    this.#calls.job = this.#calls.job.inline();
  }

  /** @internal Refuses a model that has no feature vector. */
  encoder(): Encoder {
    const { encoder } = this.#definition;
    if (encoder) return encoder;
    throw new HyperfeaturesError('WRONG_TASK', `This ${this.task} model has no feature vector`);
  }

  /** @internal The settings of an operation that encodes. */
  encoding(): Encoding {
    this.encoder();
    return { model: this.#shared as Encoding['model'], limits: this.#limits };
  }

  /** @internal Whether this encoder gave the vectors of an output, by the hashes that it records. */
  readonly isSourceOf: GivenEncoder['isSourceOf'] = ({ model, encoder }) =>
    encoder === undefined ? this.lineage().includes(model) : encoder === this.encoderHash;

  /** @internal The hashes of this model, and of those that its encoder came from. */
  lineage(): string[] {
    return [...(this.#definition.ancestors ?? []), this.hash];
  }

  /** @internal Refuses a model that cannot predict. */
  predictor(): Predictor<Learned, Prediction> {
    const { predictor } = taskOf(this.task);
    if (predictor) return predictor;
    const others = TASK_NAMES.filter((name) => taskOf(name).predictor).join(' or ');
    const message = `This model only encodes. To predict, train it with the task ${others}`;
    throw new HyperfeaturesError('WRONG_TASK', message);
  }

  #run({ signal, onProgress }: RunCallOptions): Run {
    return new Run(this.#calls.start({ signal }), this.#limits, onProgress);
  }

  #predicting(options?: PredictOptions) {
    const { parts, threshold } = parseOptions(predictShape, options);
    const { operation } = this.predictor();
    const settings = {
      model: this.#shared,
      limits: this.#limits,
      parts: parts || undefined,
      threshold,
    };
    checkFitsTask(this.task, settings);
    return { operation, settings };
  }
}

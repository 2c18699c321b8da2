// How a model's calls reach the pool: one image with a bounded queue, or a stream of them.

import { errorFrom, HyperfeaturesError } from '../base/errors.js';
import type { CallOptions } from '../base/options.js';
import { checkIterable, listImages } from '../datasets/inputs.js';
import type { Example } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import { type ImageOperation, mapImages, sampleOf } from '../images/operations.js';
import type { ImageInput } from '../images/pixels.js';
import type { AnyIterable, Job } from '../runtime/job.js';
import { jobForCall } from '../runtime/job.js';

/** What a stream gives for each image: a result, or the reason that there is none. */
export type Streamed<Input, Result> = {
  index: number;
  input: Input;
  /** Something to know of an image that has a result, such as a range far from the model's. */
  warning?: string;
} & (
  | (Result & { error?: undefined })
  | ({ [Key in keyof Result]?: undefined } & { error: HyperfeaturesError })
);

/** An operation, with its settings. */
export interface Work<Settings, Result> {
  operation: ImageOperation<Settings, Result>;
  settings: Settings;
}

async function* pathsAt(name: string): AsyncGenerator<ImageInput | Example> {
  for await (const example of listImages(name)) yield example.name ? example : example.image;
}

export class Calls {
  readonly #pending = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(
    public job: Job,
    private readonly maxQueue: number,
  ) {}

  /** The job for a call that is starting. */
  start(options?: CallOptions): Job {
    this.#checkOpen();
    return jobForCall(this.job, options);
  }

  /** Runs a short call, unless too many are waiting. Closing waits for it. */
  async queue<Result>(options: CallOptions | undefined, work: (job: Job) => Promise<Result>) {
    const job = this.start(options);
    if (this.#pending.size >= job.threads + this.maxQueue) {
      const message = `${this.maxQueue} calls are waiting already (maxQueue): try again later`;
      throw new HyperfeaturesError('OVERLOADED', message);
    }
    const call = work(job);
    this.#pending.add(call);
    return call.finally(() => this.#pending.delete(call));
  }

  async one<Settings extends { limits: ImageLimits }, Result>(
    { operation, settings }: Work<Settings, Result>,
    image: ImageInput | Example,
    options?: CallOptions,
  ): Promise<Result> {
    const [outcome] = await this.queue(options, (job) =>
      job.run(operation, { samples: [sampleOf(image, 0, settings.limits)], settings }),
    );
    const named = (message: string) =>
      typeof image === 'string' ? `${image}: ${message}` : message;
    if (outcome.failure)
      throw errorFrom({ ...outcome.failure, message: named(outcome.failure.message) });
    if (outcome.warning)
      process.emitWarning(named(outcome.warning), { code: 'HYPERFEATURES_IMAGE' });
    return outcome.value;
  }

  async *all<
    Input extends ImageInput | Example,
    Settings extends { limits: ImageLimits },
    Value,
    Result,
  >(
    work: () => Work<Settings, Value>,
    images: AnyIterable<Input> | string,
    options: CallOptions | undefined,
    present: (value: Value) => Result,
  ): AsyncGenerator<Streamed<Input, Result>> {
    const job = this.start(options);
    const { operation, settings } = work();
    const inputs = typeof images === 'string' ? (pathsAt(images) as AsyncIterable<Input>) : images;
    checkIterable(inputs);
    for await (const { index, item, outcome } of mapImages(job, operation, inputs, settings)) {
      this.#checkOpen();
      job.throwIfAborted();
      const result = outcome.failure
        ? { error: errorFrom(outcome.failure) }
        : { ...present(outcome.value), ...(outcome.warning && { warning: outcome.warning }) };
      yield { index, input: item, ...result } as Streamed<Input, Result>;
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#pending);
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new HyperfeaturesError('MODEL_CLOSED', 'The model has been closed');
  }
}

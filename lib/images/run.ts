import { errorFrom, HyperfeaturesError } from '../base/errors.js';
import type { AnyIterable, Job, Progress, Reporter } from '../runtime/job.js';
import { type Example, nameOf } from './example.js';
import type { ImageLimits } from './limits.js';
import { type ImageOperation, mapImages } from './operations.js';
import type { ImageInput } from './pixels.js';

/** An image that could not be used, and why. */
export interface Skipped {
  input: ImageInput;
  /** Its path, or whatever else names it. */
  name: string;
  error: HyperfeaturesError;
}

/** The most images that get a warning of their own. More would bury the other warnings. */
const MAX_NAMED = 100;

/** A call over many images: its job, progress, warnings and skipped images. */
export class Run implements Reporter {
  /** Problems that did not stop the run. */
  readonly warnings: string[] = [];
  readonly #skipped = new Map<ImageInput, Skipped>();
  readonly #named = new Set<ImageInput>();

  constructor(
    readonly job: Job,
    readonly limits: ImageLimits,
    private readonly onProgress?: (progress: Progress) => void,
  ) {}

  /** A run that repeats this one's work, such as for a fold. Only its progress is passed on. */
  repetition(name: string): Run {
    return new Run(this.job, this.limits, ({ stage, done, total }) =>
      this.progress(`${name}: ${stage}`, done, total),
    );
  }

  /** An image counts once, however many passes meet it. */
  get skipped(): Skipped[] {
    return [...this.#skipped.values()];
  }

  readonly warn = (message: string): void => {
    if (!this.warnings.includes(message)) this.warnings.push(message);
  };

  #warnOf(example: Example, index: number, warning: string): void {
    if (this.#named.has(example.image)) return;
    const isFull = this.#named.size === MAX_NAMED;
    if (!isFull) this.#named.add(example.image);
    this.warn(
      isFull
        ? 'More images have warnings, which are not shown.'
        : `${nameOf(example, index)}: ${warning}.`,
    );
  }

  progress(stage: string, done: number, total?: number): void {
    this.onProgress?.({ stage, done, total });
  }

  /** Yields the results of the good images, in order. With a `stage`, it reports progress. */
  async *mapImages<Settings extends { limits: ImageLimits }, Result>(
    stage: string | undefined,
    operation: ImageOperation<Settings, Result>,
    examples: AnyIterable<Example>,
    settings: Omit<Settings, 'limits'>,
  ): AsyncGenerator<{ index: number; example: Example; value: Result }> {
    const total = Array.isArray(examples) ? examples.length : undefined;
    const whole = { ...settings, limits: this.limits } as Settings;
    for await (const { index, item, outcome } of mapImages(this.job, operation, examples, whole)) {
      if (stage) this.progress(stage, index + 1, total);
      if (outcome.failure) {
        const error = errorFrom(outcome.failure);
        this.#skipped.set(item.image, { input: item.image, name: nameOf(item, index), error });
      } else {
        if (outcome.warning) this.#warnOf(item, index, outcome.warning);
        yield { index, example: item, value: outcome.value };
      }
    }
  }

  /** The error for a run that found nothing to work on. It names the first bad image, if any. */
  noImages(purpose: string): HyperfeaturesError {
    const [first] = this.skipped;
    const cause = first ? `. ${first.name}: ${first.error.message}` : '';
    return new HyperfeaturesError('NO_IMAGES', `The input has no image to ${purpose}${cause}`);
  }
}

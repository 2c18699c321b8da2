import type { HyperfeaturesError } from './errors.js';
import type { Example } from './images/example.js';
import type { ImageLimits } from './images/limits.js';
import type { ImageInput } from './images/pixels.js';
import type { Job } from './runtime/job.js';
import type { Settings } from './settings.js';

/** How far one stage of a long call is. */
export interface Progress {
  stage: string;
  done: number;
  /** Absent where the input is a stream of unknown length. */
  total?: number;
}

/** An image that could not be used, and why. */
export interface Skipped {
  input: ImageInput;
  error: HyperfeaturesError;
}

/** What every part of one training run needs, and where it reports. */
export class Training {
  readonly warnings: string[] = [];
  readonly #skipped = new Map<ImageInput, HyperfeaturesError>();

  constructor(
    readonly job: Job,
    readonly settings: Settings,
    readonly limits: ImageLimits,
    private readonly onProgress?: (progress: Progress) => void,
  ) {}

  get skipped(): Skipped[] {
    return Array.from(this.#skipped, ([input, error]) => ({ input, error }));
  }

  progress(stage: string, done: number, total?: number): void {
    this.onProgress?.({ stage, done, total });
  }

  /** An image counts once, however many passes meet it. */
  skip({ image }: Example, error: HyperfeaturesError): void {
    this.#skipped.set(image, error);
  }

  warn(message: string): void {
    this.warnings.push(message);
  }
}

import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { coded, type Failure, failureFrom } from '../base/errors.js';
import { saveFile, writing } from '../formats/atomic.js';
import { type Example, nameOf } from '../images/example.js';
import type { Model } from '../model/model.js';
import type { Prediction } from '../model/tasks.js';
import type { Job } from '../runtime/job.js';
import { ImageFiles } from './image-files.js';

/** The folder of `predict --overlays`. */
export class Overlays {
  readonly #files: ImageFiles;

  /** The folder and the images' names are as seen from `directory`. */
  constructor(
    folder: string,
    private readonly directory: string,
  ) {
    this.#files = new ImageFiles(folder, '.overlay.png', directory);
  }

  async makeFolder(): Promise<void> {
    const folder = this.#fromHere(this.#files.folder);
    await writing(folder, () => mkdir(folder, { recursive: true }));
  }

  /** Leaves out the overlays of earlier runs, so that none is drawn on in its turn. */
  async *excludeFrom(examples: AsyncIterable<Example>): AsyncGenerator<Example> {
    for await (const example of examples) {
      if (!this.#files.has(nameOf(example, 0))) yield example;
    }
  }

  /** Returns what the image's line says of its overlay. A failure leaves the prediction standing. */
  async draw(
    model: Model,
    job: Job,
    example: Example,
    prediction: Prediction,
  ): Promise<{ overlay?: string; overlayError?: Failure }> {
    try {
      const overlay = this.#files.fileFor(nameOf(example, 0));
      const png = await model.overlay(example.image, prediction, { signal: job.signal });
      await saveFile(this.#fromHere(overlay), png, { isDurable: false });
      return { overlay };
    } catch (error) {
      job.throwIfAborted();
      return { overlayError: failureFrom(coded('IMAGE_FAILED', 'It cannot be drawn', error)) };
    }
  }

  /** Left as it is where that works, so that a message names the file as the user did. */
  #fromHere(file: string): string {
    const resolved = path.resolve(this.directory, file);
    return resolved === path.resolve(file) ? file : resolved;
  }
}

import { mkdir } from 'node:fs/promises';
import { coded, type Failure, failureFrom } from '../base/errors.js';
import { ImageFiles } from '../batch/image-files.js';
import { saveFile, writing } from '../formats/atomic.js';
import { type Example, nameOf } from '../images/example.js';
import type { Prediction } from '../model/tasks.js';
import type { TableRun } from './tables.js';

/** The folder of `predict --overlays`. */
export class Overlays {
  /** How many could not be drawn or written. */
  failures = 0;
  readonly #files: ImageFiles;

  constructor(folder: string) {
    this.#files = new ImageFiles(folder, '.overlay.png');
  }

  async makeFolder(): Promise<void> {
    const { folder } = this.#files;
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
    { model, job, watcher }: TableRun,
    example: Example,
    prediction: Prediction,
  ): Promise<{ overlay: string } | { overlayError: Failure }> {
    const name = nameOf(example, 0);
    try {
      const overlay = this.#files.fileFor(name);
      const png = await model.overlay(example.image, prediction, { signal: job.signal });
      await saveFile(overlay, png, { isDurable: false });
      return { overlay };
    } catch (error) {
      job.throwIfAborted();
      const overlayError = failureFrom(coded('IMAGE_FAILED', 'It cannot be drawn', error));
      this.failures++;
      watcher.skipped(`the overlay of ${name}`, overlayError.message);
      return { overlayError };
    }
  }
}

// The folders of `predict --overlays` and `--masks`, which get a PNG for each image.

import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { coded, type Failure, failureFrom } from '../base/errors.js';
import { saveFile, writing } from '../formats/atomic.js';
import { type Example, nameOf } from '../images/example.js';
import type { Model } from '../model/model.js';
import type { Prediction } from '../model/tasks.js';
import type { Job } from '../runtime/job.js';
import { ImageFiles } from './image-files.js';
import type { Request } from './request.js';

type Kind = 'overlay' | 'mask';

/** What an image's line says of its drawings. */
export type Drawn = Partial<Record<Kind, string> & Record<`${Kind}Error`, Failure>>;

const kindsIn = (request: Request) =>
  (['overlay', 'mask'] as const).filter((kind) => request[`${kind}s`] !== undefined);

/** What messages call a request's drawings. */
export const nameOfDrawings = (request: Request) => kindsIn(request).join(' or ');

export class Drawings {
  readonly #folders: { kind: Kind; files: ImageFiles }[];

  /** The folders and the images' names are as seen from `directory`. */
  constructor(
    private readonly request: Request,
    private readonly directory: string,
  ) {
    this.#folders = kindsIn(request).map((kind) => ({
      kind,
      files: new ImageFiles(request[`${kind}s`] as string, `.${kind}.png`, directory),
    }));
  }

  async makeFolders(): Promise<void> {
    for (const { files } of this.#folders) {
      const folder = this.#fromHere(files.folder);
      await writing(folder, () => mkdir(folder, { recursive: true }));
    }
  }

  /** Leaves out the drawings of earlier runs, so that none is taken for an image. */
  async *excludeFrom(examples: AsyncIterable<Example>): AsyncGenerator<Example> {
    for await (const example of examples) {
      if (!this.#folders.some(({ files }) => files.has(nameOf(example, 0)))) yield example;
    }
  }

  /** A failure leaves the prediction standing. */
  async draw(model: Model, job: Job, example: Example, prediction: Prediction): Promise<Drawn> {
    const { signal } = job;
    const { palette, instances } = this.request;
    const drawn: Drawn = {};
    for (const { kind, files } of this.#folders) {
      try {
        const file = files.fileFor(nameOf(example, 0));
        const png = await (kind === 'mask'
          ? model.mask(prediction, { signal })
          : model.overlay(example, prediction, { signal, palette, instances }));
        await saveFile(this.#fromHere(file), png, { isDurable: false });
        drawn[kind] = file;
      } catch (error) {
        job.throwIfAborted();
        drawn[`${kind}Error`] = failureFrom(coded('IMAGE_FAILED', 'It cannot be drawn', error));
      }
    }
    return drawn;
  }

  /** Left as it is where that works, so that a message names the file as the user did. */
  #fromHere(file: string): string {
    const resolved = path.resolve(this.directory, file);
    return resolved === path.resolve(file) ? file : resolved;
  }
}

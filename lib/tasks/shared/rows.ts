// Gathers the labelled rows that a classifier learns from, image by image.

import { HyperfeaturesError } from '../../base/errors.js';
import type { Matrix } from '../../base/matrix.js';
import { checkClasses } from '../../datasets/classes.js';
import { channelOf } from '../../features/descriptors/descriptor.js';
import { type Encoder, layoutOf, vectorLength } from '../../features/levels.js';
import type { Training } from '../../images/run.js';
import { BACKGROUND, countLabels } from '../../learn/calibration.js';
import type { TrainingRows } from '../../learn/svm/classifier.js';
import { RowStore } from '../../learn/svm/store.js';

/** More than this is a mask that numbers its objects, or a column of names, and not a set of classes. */
export const MAX_CLASSES = 5000;

export class RowCollector {
  readonly #store: RowStore;
  readonly #names = new Map<string, number>();
  readonly #labels: number[] = [];
  readonly #folds: number[] = [];

  constructor(
    private readonly training: Training,
    private readonly encoder: Encoder,
  ) {
    this.#store = new RowStore(training.job, vectorLength(encoder), training.settings.memory);
  }

  /** An undefined label is background. */
  async add(rows: Matrix, labels: (string | undefined)[], fold: number): Promise<void> {
    for (const label of labels) {
      if (label !== undefined && !this.#names.has(label)) this.#names.set(label, this.#names.size);
      this.#labels.push(label === undefined ? BACKGROUND : (this.#names.get(label) as number));
      this.#folds.push(fold);
    }
    if (this.#names.size > MAX_CLASSES) {
      const cure = this.training.masks ? '. If masks number their objects, give `instances`' : '';
      throw new HyperfeaturesError(
        'INVALID_LABELS',
        `There are over ${MAX_CLASSES} classes${cure}`,
      );
    }
    await this.#store.append(rows);
  }

  /** The classes come out in alphabetical order. */
  async finish(hasBackground: boolean): Promise<TrainingRows> {
    const classes = [...this.#names.keys()].sort();
    const sorted = Array.from(this.#names.keys(), (name) => classes.indexOf(name));
    const labels = Int32Array.from(this.#labels, (label) => sorted[label] ?? BACKGROUND);
    const counts = countLabels(labels, classes.length);
    const background = counts[0] > 0 ? [undefined] : [];
    checkClasses(new Set([...classes, ...background]), hasBackground ? 'region' : 'usable image');
    await this.#store.finish();
    const layout = this.encoder.reduction
      ? [{ depth: 0, start: 0, end: this.#store.cols }]
      : layoutOf(this.encoder).map(({ descriptor, depth, start, end }) => ({
          depth,
          start,
          end,
          ...channelOf(descriptor),
        }));
    const folds = Int32Array.from(this.#folds);
    return { store: this.#store, layout, classes, hasBackground, labels, folds };
  }

  close(): Promise<void> {
    return this.#store.close();
  }
}

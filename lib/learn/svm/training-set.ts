// The labelled rows that a classifier learns from, gathered a few at a time.

import { HyperfeaturesError } from '../../base/errors.js';
import type { Matrix } from '../../base/matrix.js';
import type { Job } from '../../runtime/job.js';
import { BACKGROUND, checkClasses } from '../labels.js';
import type { LevelColumns } from './problems.js';
import { RowStore } from './store.js';

export interface TrainingSet {
  store: RowStore;
  layout: LevelColumns[];
  classes: string[];
  hasBackground: boolean;
  /** Each row's class, or BACKGROUND. */
  labels: Int32Array;
  /** The fold in which each row is held out. Rows of one image share theirs. */
  folds: Int32Array;
}

/** More than this is a mask that numbers its objects, or a column of names, and not a set of classes. */
export const MAX_CLASSES = 5000;

export class TrainingSetBuilder {
  readonly #store: RowStore;
  readonly #names = new Map<string, number>();
  readonly #labels: number[] = [];
  readonly #folds: number[] = [];

  /** `advice` ends the message that refuses too many classes. */
  constructor(
    job: Job,
    private readonly layout: LevelColumns[],
    megabytes: number,
    private readonly advice = '',
  ) {
    this.#store = new RowStore(job, layout[layout.length - 1].end, megabytes);
  }

  /** An undefined label is background. */
  async add(rows: Matrix, labels: (string | undefined)[], fold: number): Promise<void> {
    for (const label of labels) {
      if (label !== undefined && !this.#names.has(label)) this.#names.set(label, this.#names.size);
      this.#labels.push(label === undefined ? BACKGROUND : (this.#names.get(label) as number));
      this.#folds.push(fold);
    }
    if (this.#names.size > MAX_CLASSES) {
      throw new HyperfeaturesError(
        'INVALID_LABELS',
        `There are over ${MAX_CLASSES} classes${this.advice}`,
      );
    }
    await this.#store.append(rows);
  }

  /** The classes come out in alphabetical order. More rows may follow. */
  async finish(hasBackground: boolean): Promise<TrainingSet> {
    const classes = [...this.#names.keys()].sort();
    const sorted = Array.from(this.#names.keys(), (name) => classes.indexOf(name));
    const labels = Int32Array.from(this.#labels, (label) => sorted[label] ?? BACKGROUND);
    const background = labels.includes(BACKGROUND) ? [undefined] : [];
    checkClasses(new Set([...classes, ...background]), hasBackground ? 'region' : 'usable image');
    await this.#store.finish();
    const folds = Int32Array.from(this.#folds);
    return { store: this.#store, layout: this.layout, classes, hasBackground, labels, folds };
  }

  close(): Promise<void> {
    return this.#store.close();
  }
}

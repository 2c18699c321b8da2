// The labelled rows that a classifier learns from, gathered a few at a time.

import { HyperfeaturesError } from '../../base/errors.js';
import type { Matrix } from '../../base/matrix.js';
import type { Job } from '../../runtime/job.js';
import { checkClasses, indexLabels, type Labels, type RowLabel, textOfLabels } from '../labels.js';
import type { LevelColumns } from './problems.js';
import { RowStore } from './store.js';

export interface TrainingSet extends Labels {
  store: RowStore;
  layout: LevelColumns[];
  classes: string[];
  hasBackground: boolean;
  /** The fold in which each row is held out. Rows of one image share theirs. */
  folds: Int32Array;
}

/** More than this is a mask that numbers its objects, or a column of names, and not a set of classes. */
const MAX_CLASSES = 5000;

export class TrainingSetBuilder {
  readonly #store: RowStore;
  readonly #classes = new Set<string>();
  readonly #labels: RowLabel[] = [];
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

  async add(rows: Matrix, labels: RowLabel[], fold: number): Promise<void> {
    for (const label of labels) {
      for (const name of [label ?? []].flat()) this.#classes.add(name);
      this.#labels.push(label);
      this.#folds.push(fold);
    }
    if (this.#classes.size > MAX_CLASSES) {
      throw new HyperfeaturesError(
        'INVALID_LABELS',
        `There are over ${MAX_CLASSES} classes${this.advice}`,
      );
    }
    await this.#store.append(rows);
  }

  /** The classes come out in alphabetical order. More rows may follow. `thing` is what a row stands for. */
  async finish(thing: string, hasBackground = false): Promise<TrainingSet> {
    checkClasses(new Set(this.#labels.map(textOfLabels)), thing);
    await this.#store.finish();
    const classes = [...this.#classes].sort();
    const folds = Int32Array.from(this.#folds);
    return {
      store: this.#store,
      layout: this.layout,
      classes,
      hasBackground,
      folds,
      ...indexLabels(this.#labels, classes),
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#store.close();
  }
}

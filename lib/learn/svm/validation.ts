// The rows that cross-validation works on.

import { type Matrix, rowOf, sliceRows } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import type { Job, Reporter } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { sharedMatrix } from '../../runtime/shared.js';
import { FOLDS } from '../folds.js';
import { countLabels, rowsOfClasses } from '../labels.js';
import type { SvmSettings } from '../settings.js';
import { GRAM_ROWS, gramsOf, mixGrams } from './gram.js';
import { columnsFor, type LabelledRows, type LevelColumns, type LevelUse } from './problems.js';
import { weighChannels } from './relevance.js';
import type { RowStore } from './store.js';
import type { TrainingSet } from './training-set.js';

export interface Validation extends LabelledRows {
  /** The fold in which each row is held out. */
  folds: Int32Array;
  /** For each class, whether holding its rows out would leave none to learn from. */
  isLone: boolean[];
  layout: LevelColumns[];
  /** What was subtracted from the rows. */
  centre: Float32Array;
  /** The rows of each class. */
  positives: Int32Array[];
  /** How many rows the final SVMs will have. */
  population: number;
  /** For wide rows: each depth's Gram matrix, and room for a mixture of them. */
  gram?: { depths: Matrix[]; mixed: Matrix };
}

/** What the solver sees of the rows under one use of the levels. It lasts until the next call. */
export async function viewOf(job: Job, { rows, layout, gram }: Validation, use: LevelUse) {
  if (!gram) return { rows, isGram: false, ...columnsFor(layout, use) };
  await mixGrams(job, gram.depths, use, gram.mixed);
  return { rows: gram.mixed, isGram: true, width: rows.rows };
}

/** Cross-validation solves hundreds of SVMs, so it looks at no more rows than this. */
const VALIDATION_ROWS = 16_000;

const copyRows = defineOperation(
  import.meta.url,
  'copy rows',
  (_, { rows, chosen, into }: { rows: Matrix; chosen: Int32Array; into: Matrix }) => {
    for (const [row, from] of chosen.entries()) rowOf(into, row).set(rowOf(rows, from));
  },
);

/** The `chosen` rows, which are in rising order, from whichever blocks hold them. */
async function gatherRows(job: Job, store: RowStore, chosen: Int32Array): Promise<Matrix> {
  const taken = sharedMatrix(chosen.length, store.cols);
  for (let block = 0, done = 0; block < store.blocks; block++) {
    const { rows, first } = await store.load(block);
    const own = chosen.map((row) => row - first).filter((row) => row >= 0 && row < rows.rows);
    await job.run(copyRows, { rows, chosen: own, into: sliceRows(taken, done, done + own.length) });
    done += own.length;
  }
  return taken;
}

/** Of the rows that are validated on, this share is spread evenly over the classes. */
const EVEN_SHARE = 0.25;

/** Which rows to validate on, if not all. A rare class gets more than its share. */
function rowsToValidate(
  settings: SvmSettings,
  { labels, labelSets, classes }: TrainingSet,
  most: number,
) {
  if (labels.length <= most) return undefined;
  const counts = countLabels(labels, (labelSets ?? classes).length);
  const random = new Random(seedFor(settings.seed, 'validation'));
  // More would skew the proportions that unbalanced classes are calibrated to.
  const enough = settings.balance && !labelSets ? most : 2 * FOLDS;
  const fewest = Math.min((EVEN_SHARE * most) / counts.length, enough);
  const share = ((1 - EVEN_SHARE) * most) / labels.length;
  return Int32Array.from(labels.keys()).filter(
    (row) => random.next() < Math.max(share, fewest / counts[labels[row] + 1]),
  );
}

/** The classes of whole images that have all their rows in one fold: those of a single image. */
function loneClasses({ hasBackground }: TrainingSet, positives: Int32Array[], folds: Int32Array) {
  return positives.map((rows) => {
    // Regions of a single image are held out all the same, or nothing would test their threshold.
    return (
      rows.length <= 1 || (!hasBackground && rows.every((row) => folds[row] === folds[rows[0]]))
    );
  });
}

function warnOfLoneClasses(run: Reporter, data: TrainingSet, isLone: boolean[]): void {
  const positives = rowsOfClasses(data, data.classes.length);
  const inAll = loneClasses(data, positives, data.folds);
  for (const [label, name] of data.classes.entries()) {
    if (!inAll[label]) continue;
    const copies = positives[label].length > 1 ? ' and its copies' : '';
    run.warn(`The class ${name} has one example${copies}, so it cannot be cross-validated.`);
  }
  const unseen = data.classes.filter((_, label) => isLone[label] && !inAll[label]);
  if (unseen.length === 0) return;
  const cure = data.store.capacity < GRAM_ROWS ? ' A larger `memory` would hold more.' : '';
  run.warn(
    `Cross-validation's sample has too few rows of ${unseen.length} of the classes, such as ${unseen[0]}, ` +
      `so their probabilities are rough.${cure}`,
  );
}

/** Narrower rows are as quick to read as their products, which are then not worth computing. */
const MIN_GRAM_COLS = 1024;

/** All the rows, or a sample of them that is no larger than a block. */
export async function validationOf(
  run: Reporter,
  settings: SvmSettings,
  data: TrainingSet,
): Promise<Validation> {
  const { job } = run;
  const { store } = data;

  const isWide =
    store.cols >= Math.max(Math.min(store.rows, store.capacity, GRAM_ROWS), MIN_GRAM_COLS);
  const most = Math.min(isWide ? GRAM_ROWS : VALIDATION_ROWS, store.capacity);
  const chosen = rowsToValidate(settings, data, most);
  const rows = chosen ? await gatherRows(job, store, chosen) : (await store.load(0)).rows;
  const [labels, folds] = [data.labels, data.folds].map(
    (all) => chosen?.map((row) => all[row]) ?? all,
  );
  const { labelSets } = data;
  const positives = rowsOfClasses({ labels, labelSets }, data.classes.length);
  const isLone = loneClasses(data, positives, folds);
  warnOfLoneClasses(run, data, isLone);
  const layout = await weighChannels(job, { rows, labels }, data.layout);
  const gram = isWide
    ? { depths: await gramsOf(job, rows, layout), mixed: sharedMatrix(rows.rows, rows.rows) }
    : undefined;
  return {
    rows,
    labels,
    folds,
    isLone,
    layout,
    labelSets,
    positives,
    gram,
    centre: store.centre,
    population: store.rows,
  };
}

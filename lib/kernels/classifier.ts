import { z } from 'zod';
import type { Affine } from '../backend/backend.js';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { asRow, blocksOf, type Matrix, range, rowOf } from '../base/matrix.js';
import { type CallOptions, parseOptions, runShape } from '../base/options.js';
import { Random, seedFor } from '../base/random.js';
import { defaultsOf, schemasOf } from '../base/settings.js';
import { decide, probabilitiesOf } from '../learn/calibration.js';
import { classFolds } from '../learn/folds.js';
import type { RowLabel } from '../learn/labels.js';
import { project } from '../learn/projection.js';
import { LEARNING, SVM, type SvmSettings } from '../learn/settings.js';
import { learnClassifier } from '../learn/svm/classifier.js';
import type { HeldOutAccuracy } from '../learn/svm/held-out.js';
import { TrainingSetBuilder } from '../learn/svm/training-set.js';
import { Job, jobForCall, type RunOptions } from '../runtime/job.js';
import { move } from '../runtime/operation.js';
import { recycle } from '../runtime/spare.js';
import { type Block, defineBlockOperation, mapRows } from './blocks.js';
import { checkRows } from './fitting.js';
import { badRow, checkMatrix } from './rows.js';

type Label = string | number;

export interface ClassifierOptions
  extends RunOptions,
    Partial<Pick<SvmSettings, 'cost' | 'loss' | 'balance' | 'seed' | 'memory'>> {
  /** Each row's group. Validation never splits one. */
  groups?: ArrayLike<Label>;
}

export interface MatrixClassifier<Predicted> {
  /** The labels as text, sorted as `Array.prototype.sort` does. That is the order of every result's columns. */
  classes: string[];
  /** [cols x classes]. A row's logits are the row times these, plus `bias`. */
  weights: Matrix;
  bias: Float32Array;
  /** The C that each class was given. */
  costs: number[];
  /** The figures of the validation that chose those. Absent if no row could be held out. */
  heldOut?: HeldOutAccuracy;
  /** What training had to work around. */
  warnings: string[];
  /** Each row's logits. */
  scores(rows: Matrix, options?: CallOptions): Promise<Matrix>;
  probabilities(rows: Matrix, options?: CallOptions): Promise<Matrix>;
  /** Each row's likeliest label or, if multi-label, its list of those with a probability over a half. */
  predict(rows: Matrix, options?: CallOptions): Promise<Predicted[]>;
}

const { cost, loss, balance, seed, memory } = schemasOf(SVM, LEARNING);
const shape = {
  ...runShape,
  ...z.object({ cost, loss, balance, seed, memory }).partial().shape,
  groups: z.custom<ArrayLike<Label>>().optional(),
};

const scoreBlock = defineBlockOperation(
  import.meta.url,
  'score',
  (context, { parameters, rows, first }: Block<Affine>) => {
    const { data, cols } = project(context, parameters, rows);
    const bad = data.findIndex((score) => !Number.isFinite(score));
    if (bad >= 0) throw badRow('the rows', first + Math.floor(bad / cols));
    return move(data.slice());
  },
);

function textOf(name: string, value: unknown): string {
  if (typeof value === 'string' || Number.isFinite(value)) return `${value}`;
  throw invalid(name, 'a string or a number', value, 'INVALID_DATA');
}

function oneForEachRow<Item>(name: string, items: ArrayLike<Item>, rows: number): Item[] {
  if (items?.length === rows && typeof items !== 'string') return Array.from(items);
  throw invalid(`the number of ${name}`, `${rows}, one a row`, items?.length, 'INVALID_DATA');
}

const isIndicator = (label: Label | Label[]) =>
  Array.isArray(label) && label.length > 1 && label.every((one) => one === 0 || one === 1);

/**
 * The bias is regularised as the weight of a constant 1, so it swamps far shorter rows, and vanishes
 * beside far longer ones. Such rows are brought to about unit length, exactly, by a power of two.
 */
function scaleFor(length: number): number {
  const octaves = Math.round(Math.log2(length || 1));
  return Math.abs(octaves) <= 3 ? 1 : 2 ** -octaves;
}

function labelsOf(given: (Label | Label[])[]): RowLabel[] {
  const isMultiLabel = given.some(Array.isArray);
  if (isMultiLabel && given.every(isIndicator)) {
    const message =
      'The labels are rows of zeros and ones. Give each row the list of its own labels';
    throw new HyperfeaturesError('INVALID_LABELS', message);
  }
  return given.map((label, row) =>
    isMultiLabel
      ? [...new Set([label].flat().map((one) => textOf(`label ${row}`, one)))]
      : textOf(`label ${row}`, label),
  );
}

/**
 * The classifier that models have: a linear SVM for each class against the rest, with its C chosen by
 * cross-validation, and its scores calibrated into probabilities. Give each row a list of labels to
 * make it multi-label.
 *
 * @example
 * const classifier = await fitClassifier(features, ['cat', 'dog', 'cat', 'bird']);
 * const labels = await classifier.predict(others);
 */
export function fitClassifier(
  matrix: Matrix,
  labels: ArrayLike<Label>,
  options?: ClassifierOptions,
): Promise<MatrixClassifier<string>>;
export function fitClassifier(
  matrix: Matrix,
  labels: Label[][],
  options?: ClassifierOptions,
): Promise<MatrixClassifier<string[]>>;
export async function fitClassifier(
  matrix: Matrix,
  givenLabels: ArrayLike<Label | Label[]>,
  options?: ClassifierOptions,
): Promise<MatrixClassifier<string | string[]>> {
  const { groups: givenGroups, ...parsed } = parseOptions(shape, options);
  const given = Object.entries(parsed).filter(([, value]) => value !== undefined);
  const settings = { ...defaultsOf(SVM, LEARNING), ...Object.fromEntries(given) };
  const checked = checkMatrix('the rows', matrix);
  const { rows: count, cols } = checked;
  const labels = labelsOf(oneForEachRow('labels', givenLabels, count));
  const groups =
    givenGroups &&
    oneForEachRow('groups', givenGroups, count).map((one, row) => textOf(`group ${row}`, one));
  const job = Job.start(parsed);
  const warnings: string[] = [];
  const run = { job, progress() {}, warn: (message: string) => void warnings.push(message) };

  const { rows, spread } = await checkRows(job, 'the rows', checked);
  const scale = scaleFor(Math.sqrt(spread * cols));
  if (typeof settings.cost === 'number') settings.cost /= scale ** 2;
  const order = new Random(seedFor(settings.seed, 'order')).shuffle(range(count));
  const folds = classFolds(
    run.warn,
    order.map((row) => labels[row]),
    order.map((row) => ({ group: groups?.[row] })),
  );
  await using set = new TrainingSetBuilder(
    job,
    [{ depth: 0, start: 0, end: cols }],
    settings.memory,
  );
  for (const [at, row] of order.entries()) {
    const scaled = scale === 1 ? rowOf(rows, row) : rowOf(rows, row).map((value) => scale * value);
    await set.add(asRow(scaled), [labels[row]], folds[at]);
  }
  recycle(rows.data);
  const { classifier, heldOut } = await learnClassifier(run, settings, await set.finish('row'));

  const { classes, choices, scorer, isMultiLabel } = classifier;
  scorer.weights.data = scorer.weights.data.map((weight) => scale * weight);
  const layout = { cost: cols * classes.length, width: classes.length, Out: Float32Array };
  async function scores(others: Matrix, call?: CallOptions): Promise<Matrix> {
    const input = checkMatrix('the rows', others, { cols });
    const data = await mapRows(jobForCall(job, call), scoreBlock, scorer, input, layout);
    return { data, rows: input.rows, cols: classes.length };
  }
  return {
    classes: [...classes],
    ...structuredClone(scorer),
    costs: choices.map((choice) => choice.cost * scale ** 2),
    heldOut,
    warnings,
    scores,
    async probabilities(others, call) {
      const logits = await scores(others, call);
      for (const { data } of blocksOf(logits, 1)) data.set(probabilitiesOf(data, isMultiLabel));
      return logits;
    },
    async predict(others, call) {
      return blocksOf(await scores(others, call), 1).map(({ data }) => {
        const names = decide(data, classifier).map((index) => classes[index]);
        return isMultiLabel ? names : names[0];
      });
    },
  };
}

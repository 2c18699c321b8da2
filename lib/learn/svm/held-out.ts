// Calibrates the held-out scores of validation, and measures them at no further cost.

import { asRow, joinRows, type Matrix, mean, range, transpose } from '../../base/matrix.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import {
  type Calibration,
  type CalibrationOptions,
  calibrate,
  calibrateBinary,
  decide,
} from '../calibration.js';
import { classesOfRow, countLabels, type Labels, rowsOfClasses } from '../labels.js';
import type { TrainingSet } from './training-set.js';
import type { Validation } from './validation.js';

/** Rates are fractions. */
export interface HeldOutAccuracy {
  rows: number;
  /** For multi-label rows: the share whose labels are all right. */
  accuracy: number;
  meanClassAccuracy: number;
}

interface HeldOutScores extends Labels, CalibrationOptions {
  /** Each class's scores of every row. */
  columns: Float32Array[];
  /** How many rows of the whole training set each row of a label stands for. Zero leaves it out. */
  weights: Float64Array;
}

type Scaling = Pick<Calibration, 'scales' | 'offsets'>;

/** Undefined if no class could be held out. */
function accuracyOf(
  scores: Matrix,
  { scales, offsets }: Scaling,
  input: HeldOutScores,
): HeldOutAccuracy | undefined {
  const ofClasses = range(scores.cols).map(() => ({ all: 0, right: 0 }));
  const overall = { rows: 0, all: 0, right: 0 };
  const logits = new Float32Array(scores.cols);
  for (const [row, label] of input.labels.entries()) {
    const weight = input.weights[label];
    if (weight === 0) continue;
    for (let at = 0; at < scores.cols; at++)
      logits[at] = scales[at] * scores.data[row * scores.cols + at] + offsets[at];
    const given = decide(logits, { isMultiLabel: input.labelSets !== undefined });
    const own = classesOfRow(input, row);
    for (const one of own) {
      ofClasses[one].all++;
      ofClasses[one].right += Number(given.includes(one));
    }
    overall.rows++;
    overall.all += weight;
    if (given.length === own.length && own.every((one) => given.includes(one)))
      overall.right += weight;
  }
  const held = ofClasses.filter(({ all }) => all > 0);
  if (held.length === 0) return undefined;
  return {
    rows: overall.rows,
    accuracy: overall.right / overall.all,
    meanClassAccuracy: mean(held.map(({ all, right }) => right / all)),
  };
}

/** Each label of a multi-label row is a yes or a no, at the odds that it really has. */
function calibrateEach({ columns, ...labelled }: HeldOutScores): Scaling {
  const each = rowsOfClasses(labelled, columns.length).map((rows, target) =>
    calibrateBinary(columns[target], rows, false),
  );
  return {
    scales: Float64Array.from(each, ({ scales }) => scales[0]),
    offsets: Float64Array.from(each, ({ offsets }) => offsets[0]),
  };
}

const calibrateScores = defineOperation(import.meta.url, 'calibrate', (_, input: HeldOutScores) => {
  const { columns, labels } = input;
  const scores = transpose(joinRows(columns.map(asRow)));
  const { scales, offsets } = input.labelSets
    ? calibrateEach(input)
    : calibrate(scores, labels, input);
  return {
    scales,
    offsets,
    heldOut: input.hasBackground ? undefined : accuracyOf(scores, { scales, offsets }, input),
  };
});

export function calibrateHeldOut(
  job: Job,
  data: TrainingSet,
  validation: Validation,
  columns: Float32Array[],
  balance: boolean,
) {
  const { labels, labelSets, isLone } = validation;
  const [all, validated] = [data.labels, labels].map((some) =>
    countLabels(some, (labelSets ?? data.classes).length).subarray(1),
  );
  // A lone class was not held out, so its rows say nothing.
  const weights = all.map((count, label) =>
    (labelSets?.[label] ?? [label]).some((one) => isLone[one]) ? 0 : count / validated[label],
  );
  return job.run(calibrateScores, {
    columns,
    labels,
    labelSets,
    weights,
    hasBackground: data.hasBackground,
    balance,
  });
}

// Wording that the pages and the command share.

import { sum } from '../base/matrix.js';
import { counted, percent } from '../base/wording.js';
import type { Assessment, Figures } from '../scoring/assessment.js';
import type { Evaluation } from '../scoring/evaluation.js';

/** Its headings, and then its rows. */
export type Table = (string | number)[][];

const FIGURE_NAMES: Record<keyof Figures, string> = {
  accuracy: 'accuracy',
  meanClassAccuracy: 'mean class accuracy',
  meanMissRate: 'mean 1 − AUC',
  meanEqualErrorHitRate: 'mean hit rate at equal error',
  meanAveragePrecision: 'mean average precision',
  macroF1: 'macro F1',
  microF1: 'micro F1',
};

/** With several labels an image, "accuracy" would be read as something else. */
const MULTI_LABEL_NAMES = {
  ...FIGURE_NAMES,
  accuracy: 'all labels right',
  meanClassAccuracy: 'mean recall',
};

const isMultiLabel = ({ macroF1 }: Assessment) => macroF1 !== undefined;

/** Each figure's name, value and interval. */
const overallRows = (assessment: Assessment) =>
  (Object.keys(assessment.intervals) as (keyof Figures)[]).map((key) => [
    (isMultiLabel(assessment) ? MULTI_LABEL_NAMES : FIGURE_NAMES)[key],
    percent(assessment[key]),
    assessment.intervals[key]?.map(percent).join(' to ') ?? '-',
  ]);

function classTable(assessment: Evaluation): Table {
  const columns = {
    ...(isMultiLabel(assessment)
      ? { accuracy: 'recall', precision: 'precision', f1: 'F1' }
      : { accuracy: 'accuracy' }),
    missRate: '1 − AUC',
    equalErrorHitRate: 'equal-error hits',
    averagePrecision: 'average precision',
  };
  const rates = Object.keys(columns) as (keyof typeof columns)[];
  return [
    ['class', assessment.unit, ...Object.values(columns)],
    ...assessment.classes.map((one) => [
      one.label,
      one.count,
      ...rates.map((rate) => percent(one[rate])),
    ]),
  ];
}

/** The tables of the scores, which count the evaluation's `unit`. */
export function scoreTables(evaluation: Evaluation): Table[] {
  const { images, unit, classes, byLevels } = evaluation;
  const sites = sum(classes.map(({ count }) => count)).toLocaleString('en');
  const whole = counted(images, 'image');
  const sampled = evaluation.isBackgroundSampled ? 'sampled ' : '';
  const levels = byLevels.map(({ levels, meanMissRate, meanAveragePrecision }) => [
    levels,
    ...[meanMissRate, meanAveragePrecision].map(percent),
  ]);
  const { meanMissRate, meanAveragePrecision } = FIGURE_NAMES;
  return [
    [
      [unit === 'images' ? whole : `${sites} ${sampled}${unit} of ${whole}`, '', '95% interval'],
      ...overallRows(evaluation),
    ],
    classTable(evaluation),
    ...(levels.length > 1
      ? [[[`levels used for ${unit}`, meanMissRate, meanAveragePrecision], ...levels]]
      : []),
  ];
}

function pixelTables({ pixelsByClass, meanIou, meanDice }: Evaluation): Table[] {
  if (!pixelsByClass) return [];
  const rows = Object.entries(pixelsByClass).map(([label, { pixels, iou, dice }]) => [
    label,
    pixels,
    ...[iou, dice].map(percent),
  ]);
  const means = rows.length > 1 ? [['mean', '', ...[meanIou, meanDice].map(percent)]] : [];
  return [[['class', 'pixels', 'IoU', 'Dice'], ...means, ...rows]];
}

/** The tables of objects, whole images and pixels. None for a task that locates nothing. */
export function locationTables(evaluation: Evaluation): Table[] {
  const { objectsByClass, objects = 0, goodImages = 0, defectiveImages = 0 } = evaluation;
  if (!objectsByClass) return [];
  const ratesOf = (own: Pick<Evaluation, 'boxAp50' | 'objectRecall'>) =>
    [own.boxAp50, own.objectRecall].map(percent);
  return [
    [
      ['class', 'objects', 'box AP at IoU 0.5', 'recall', 'false alarms an image'],
      ['all', objects, ...ratesOf(evaluation), evaluation.falseAlarmsPerImage?.toFixed(3) ?? ''],
      ...Object.entries(objectsByClass).map(([label, own]) => [
        label,
        own.objects,
        ...ratesOf(own),
        '',
      ]),
    ],
    [
      [counted(evaluation.images, 'image'), '', ''],
      ['escape rate', percent(evaluation.escapeRate), `of ${defectiveImages} with objects`],
      ['false-reject rate', percent(evaluation.falseRejectRate), `of ${goodImages} without`],
    ],
    ...pixelTables(evaluation),
  ];
}

/** The tables of a pass-or-fail inspection. */
export function inspectionTables(evaluation: Evaluation): Table[] {
  const {
    images,
    imageAuroc,
    pixelAuroc,
    falseRejectRate,
    escapeRate,
    byLabel = [],
    byLevels,
  } = evaluation;
  const aurocOf = (missRate: number | null) => (missRate === null ? null : 1 - missRate);
  return [
    [
      [counted(images, 'image'), ''],
      ['image AUROC', percent(imageAuroc)],
      ['pixel AUROC', percent(pixelAuroc)],
      ['false-reject rate', percent(falseRejectRate)],
      ['escape rate', percent(escapeRate)],
    ],
    [
      ['label', 'images', 'rejected', 'image AUROC'],
      ...byLabel.map((one) => [one.label, one.images, one.rejected, percent(one.imageAuroc)]),
    ],
    ...pixelTables(evaluation),
    [
      ['levels', 'image AUROC'],
      ...byLevels.map(({ levels, meanMissRate }) => [
        levels > 1 ? `0 to ${levels - 1}` : '0',
        percent(aurocOf(meanMissRate)),
      ]),
    ],
  ];
}

// Wording that the pages and the command share.

import { counted, percent } from '../base/wording.js';
import type { Assessment, Figures } from '../scoring/assessment.js';
import type { Evaluation } from '../scoring/evaluation.js';

const FIGURE_NAMES: Record<keyof Figures, string> = {
  accuracy: 'accuracy',
  meanClassAccuracy: 'mean class accuracy',
  meanMissRate: 'mean miss rate',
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

export const capitalised = (text: string) => text[0].toUpperCase() + text.slice(1);

/** Each figure's name, value and interval. */
export const overallRows = (assessment: Assessment) =>
  (Object.keys(assessment.intervals) as (keyof Figures)[]).map((key) => [
    (isMultiLabel(assessment) ? MULTI_LABEL_NAMES : FIGURE_NAMES)[key],
    percent(assessment[key]),
    assessment.intervals[key]?.map(percent).join(' to ') ?? '-',
  ]);

/** The headings, and then a row for each class. */
export function classTable(assessment: Assessment) {
  const columns = {
    ...(isMultiLabel(assessment)
      ? { accuracy: 'recall', precision: 'precision', f1: 'F1' }
      : { accuracy: 'accuracy' }),
    missRate: 'miss rate',
    equalErrorHitRate: 'equal-error hits',
    averagePrecision: 'average precision',
  };
  const rates = Object.keys(columns) as (keyof typeof columns)[];
  return [
    ['class', 'count', ...Object.values(columns)],
    ...assessment.classes.map((one) => [
      one.label,
      one.count,
      ...rates.map((rate) => percent(one[rate])),
    ]),
  ];
}

/** The tables of a pass-or-fail inspection, each with its headings first. */
export function inspectionTables(evaluation: Evaluation) {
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
    [
      ['levels', 'image AUROC'],
      ...byLevels.map(({ levels, meanMissRate }) => [
        levels > 1 ? `0 to ${levels - 1}` : '0',
        percent(aurocOf(meanMissRate)),
      ]),
    ],
  ];
}

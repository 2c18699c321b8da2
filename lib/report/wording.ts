// Wording that the pages and the command share.

import { percent } from '../base/wording.js';
import type { Assessment, Figures } from '../scoring/assessment.js';

const FIGURE_NAMES: Record<keyof Figures, string> = {
  accuracy: 'accuracy',
  meanClassAccuracy: 'mean class accuracy',
  meanMissRate: 'mean miss rate',
  meanEqualErrorHitRate: 'mean hit rate at equal error',
  meanAveragePrecision: 'mean average precision',
};

/** Each figure's name, value and interval. */
export const overallRows = (assessment: Assessment) =>
  (Object.keys(FIGURE_NAMES) as (keyof Figures)[]).map((key) => [
    FIGURE_NAMES[key],
    percent(assessment[key]),
    assessment.intervals[key]?.map(percent).join(' to ') ?? '-',
  ]);

/** Each class's label, count, accuracy, miss rate, hits at equal error and average precision. */
export const classRows = ({ classes }: Assessment) =>
  classes.map(({ label, count, accuracy, missRate, equalErrorHitRate, averagePrecision }) => [
    label,
    count,
    ...[accuracy, missRate, equalErrorHitRate, averagePrecision].map(percent),
  ]);

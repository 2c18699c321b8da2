// Wording that the pages and the command share.

import type { Figures } from '../classify/evaluation.js';

export const FIGURE_NAMES: Record<keyof Figures, string> = {
  accuracy: 'accuracy',
  meanClassAccuracy: 'mean class accuracy',
  meanMissRate: 'mean miss rate',
  meanEqualErrorHitRate: 'mean hit rate at equal error',
  meanAveragePrecision: 'mean average precision',
};

export const percent = (rate?: number | null) =>
  typeof rate === 'number' ? `${(100 * rate).toFixed(2)}%` : '-';

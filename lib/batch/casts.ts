// Temporary: members that Model and Prediction do not declare yet.

import type { Model } from '../model/model.js';
import type { Prediction } from '../scoring/maps.js';

interface Members {
  judgesFamiliarity?: boolean;
}

export const judgesFamiliarity = (model: Model) =>
  (model as Model & Members).judgesFamiliarity ?? false;

export const widened = (prediction: Prediction) =>
  prediction as Prediction & { isFamiliar?: boolean; labels?: string[] };

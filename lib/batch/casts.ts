// Temporary: members that Model and Prediction do not declare yet.

import type { Model } from '../model/model.js';
import type { Prediction } from '../model/tasks.js';

interface Hashes {
  model: string;
  encoder?: string;
}

interface Members {
  judgesFamiliarity?: boolean;
  encoderHash?: string;
  sharesEncoderWith?(record: Hashes): boolean;
}

export const judgesFamiliarity = (model: Model) =>
  (model as Model & Members).judgesFamiliarity ?? false;

export const encoderHashOf = (model: Model) => (model as Model & Members).encoderHash;

export const sharesEncoderWith = (model: Model, record: Hashes) =>
  (model as Model & Members).sharesEncoderWith?.(record) ?? record.model === model.hash;

export const widened = (prediction: Prediction) =>
  prediction as Prediction & { isFamiliar?: boolean; labels?: string[] };

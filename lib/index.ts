export type { BackendName } from './backend/backend.js';
export { type ErrorCode, HyperfeaturesError } from './base/errors.js';
export type { Matrix } from './base/matrix.js';
export type { CallOptions } from './base/options.js';
export type { PaletteEntry } from './datasets/annotations/palette.js';
export { type Inputs, listImages } from './datasets/inputs.js';
export type { LocalFeatures } from './features/encode.js';
export type { Settings } from './features/settings.js';
export type { Box, Example } from './images/example.js';
export type { FeatureMap, FeatureMaps } from './images/feature-maps.js';
export type { ImageInput, Pixels } from './images/pixels.js';
export type { Progress, Skipped } from './images/run.js';
export type { HeldOut } from './learn/svm/held-out.js';
export type { Streamed } from './model/calls.js';
export { type LoadOptions, loadModel } from './model/load.js';
export type { Model } from './model/model.js';
export type {
  EvaluateOptions,
  ModelOptions,
  PredictOptions,
  ReportOptions,
} from './model/options.js';
export type { Preset } from './model/presets.js';
export type { TaskName } from './model/schema.js';
export type { ClassSummary, LevelSummary, ModelSummary } from './model/summary.js';
export { type TrainOptions, train } from './model/train.js';
export type { ClassFigures, Figures } from './scoring/assessment.js';
export type { Detection } from './scoring/detections.js';
export type { Evaluation } from './scoring/evaluation.js';
export type { Classification, Localisation, Prediction, ScoreMap } from './scoring/maps.js';
export type { ChosenCloud, Patch } from './tasks/cloud/explain.js';

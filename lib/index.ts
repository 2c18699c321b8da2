export type { PaletteEntry } from './annotations/palette.js';
export type { BackendName } from './backend/backend.js';
export type { Detection } from './classify/detections.js';
export type { ClassFigures, Figures } from './classify/evaluation.js';
export type { HeldOut } from './classify/held-out.js';
export { type ErrorCode, HyperfeaturesError } from './errors.js';
export type { LocalFeatures } from './hyperfeatures/encode.js';
export type { Box, Example } from './images/example.js';
export type { FeatureMap, FeatureMaps } from './images/feature-maps.js';
export { type Inputs, listImages } from './images/inputs.js';
export type { ImageInput, Pixels } from './images/pixels.js';
export type { Matrix } from './maths/matrix.js';
export type { Streamed } from './model/calls.js';
export type { Evaluation } from './model/evaluate.js';
export type { ChosenCloud, Patch } from './model/explain.js';
export { type LoadOptions, loadModel } from './model/load.js';
export type { Model } from './model/model.js';
export type {
  EvaluateOptions,
  ModelOptions,
  PredictOptions,
  ReportOptions,
} from './model/options.js';
export type { Classification, Localisation, Prediction, ScoreMap } from './model/prediction.js';
export type { TaskName } from './model/schema.js';
export type { ClassSummary, LevelSummary, ModelSummary } from './model/summary.js';
export type { CallOptions } from './options.js';
export type { Preset } from './presets.js';
export type { Settings } from './settings.js';
export { type TrainOptions, train } from './train.js';
export type { Progress, Skipped } from './training.js';

export type { BackendName } from './backend/backend.js';
export { type ErrorCode, HyperfeaturesError } from './base/errors.js';
export type { Matrix } from './base/matrix.js';
export type { CallOptions } from './base/options.js';
export type { PaletteEntry } from './datasets/annotations/palette.js';
export { type Inputs, listImages } from './datasets/inputs.js';
export type { LocalFeatures } from './features/encode.js';
export type { Box, Example, Outline } from './images/example.js';
export type { FeatureMap, FeatureMaps } from './images/feature-maps.js';
export type { ImageInput, Pixels } from './images/pixels.js';
export type { Skipped } from './images/run.js';
export type { Streamed } from './model/calls.js';
export { type LoadOptions, loadModel } from './model/load.js';
export type { Model } from './model/model.js';
export type {
  EvaluateOptions,
  ModelOptions,
  OverlayOptions,
  PredictOptions,
  ReportOptions,
} from './model/options.js';
export type { Preset } from './model/presets.js';
export type { LevelSummary, ModelSummary } from './model/summary.js';
export type { Prediction, Settings, TaskName } from './model/tasks.js';
export { type TrainOptions, train } from './model/train.js';
export type { Progress } from './runtime/job.js';
export type { ClassFigures, Figures } from './scoring/assessment.js';
export type { Detection } from './scoring/detections.js';
export type { CrossValidation, Evaluation, SuspectLabel } from './scoring/evaluation.js';
export type { InspectionFigures } from './scoring/inspection.js';
export type { ScoreMap } from './scoring/maps.js';
export type { Edit } from './search/compare.js';
export type { Copy, DuplicateGroup, Duplicates, DuplicatesOptions } from './search/duplicates.js';
export { duplicates, similar } from './search/index.js';
export type { Neighbour, Similar, SimilarOptions } from './search/similar.js';
export type { Inspection } from './tasks/anomaly/predict.js';
export type { Classification } from './tasks/classify/model.js';
export type { ChosenCloud, Patch } from './tasks/cloud/explain.js';
export type { Localisation } from './tasks/cloud/predict.js';
export type { Segmentation } from './tasks/segment/predict.js';
export type { ClassSummary, HeldOut } from './tasks/task.js';

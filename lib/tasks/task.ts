// What a task must say of itself. table.ts lists the tasks, and no code asks which one it has.

import type { z } from 'zod';
import type { SettingGroup, ValuesOf } from '../base/settings.js';
import type { AnnotationOptions } from '../datasets/examples.js';
import type { Inputs } from '../datasets/inputs.js';
import type { Encoder } from '../features/levels.js';
import type { ImageLimits } from '../images/limits.js';
import type { ImageOperation } from '../images/operations.js';
import type { Run } from '../images/run.js';
import type { Preparation } from '../images/working.js';
import type { Shared } from '../runtime/shared.js';
import type { Evaluated } from '../scoring/evaluation.js';

/** The options of `train`, `predict` and `evaluate` that only some tasks take. */
export interface TaskOptions extends AnnotationOptions {
  /** The labels to learn. Other images are left out; other regions are background. Default: all. */
  classes?: string[];
  /** Also cross-validates in this many folds, of whole images or groups: see `crossValidation`. */
  folds?: number;
  /** For 'classify', with `folds`: a table to write, of each image's held-out probabilities. */
  scores?: string;
  /** For 'classify': whether an image may have any number of labels. */
  multiLabel?: boolean;
  /** For a task that gives detections: their least score. Default: the model's. */
  threshold?: number;
  /** For 'cloud': also give the parts of each class's likeliest patch, in the image or at a point. */
  parts?: boolean | { x: number; y: number };
}

/** An encoder that a model already has. */
export interface GivenEncoder {
  encoder: Encoder;
  /** Whether it gave the vectors of an output, by the hashes that the output records. */
  isSourceOf(output: { model: string; encoder?: string }): boolean;
}

export interface TrainingOptions extends TaskOptions {
  /** The encoder to keep, in place of learning one. */
  encoder?: GivenEncoder;
  /** The file in which online training keeps its progress. */
  checkpoint?: string;
  /** The settings as they would be, had the user also given these. */
  settingsWith<Settings>(chosen: Partial<Settings>): Settings;
}

/**
 * How a model did on training images that were held out of its classifier. They also chose its
 * settings and its threshold, so the figures are a little hopeful. Rates are fractions.
 */
export interface HeldOut {
  /** How many images were scored. */
  images: number;
  /** For 'classify'. */
  accuracy?: number;
  meanClassAccuracy?: number;
  /** For 'regions' and 'cloud', at the model's threshold. The recall is null without objects. */
  objects?: number;
  objectRecall?: number | null;
  falseAlarmsPerImage?: number;
  /** For 'anomaly': the share of the good images that the threshold rejects. */
  falseRejectRate?: number;
  /** For 'anomaly': the images that were left out for being unlike the others, worst first. */
  outliers?: string[];
}

export interface Trained<Learned> {
  learned: Learned;
  /** What training chose for the settings that were 'auto'. */
  chosen?: object;
  /** Those choices that the user should hear of, in words. */
  notes?: string[];
  /** Absent if no image could be held out. */
  heldOut?: HeldOut;
  /** `folds` has the fold of each of the test set's examples. */
  crossValidation?: Evaluated & { folds: number[] };
}

/** A class, and what training chose for it. */
export type ClassSummary = { label: string } & Record<string, string | number>;

export interface TaskSummary {
  preparation: Preparation;
  classes: ClassSummary[];
  /** The least score of a detection. */
  threshold?: number;
  /** For 'regions': whether it fits boxes to objects. A detection's score is then a probability. */
  fitsBoxes?: boolean;
  /** Whether an image may have several labels. */
  multiLabel?: boolean;
  /** Whether a prediction says if its image `isFamiliar`. */
  judgesFamiliarity?: boolean;
  /** For 'anomaly': how a part is moved before it is inspected. */
  alignment?: 'none' | 'shift' | 'shift and turn';
  /** For 'anomaly': the maps that training kept, each with its share of its level's weight. */
  detectors?: Record<string, string | number>[];
}

/** What a worker needs to predict. */
export interface Predicting<Learned> extends Pick<TaskOptions, 'threshold' | 'parts'> {
  model: Shared<Learned>;
  limits: ImageLimits;
}

/**
 * A line of JSON holds the whole prediction. The other formats read its `label`, `labels` and
 * `isFamiliar`, if it has them, and the field that `content` names.
 */
export interface Predictor<Learned, Prediction> {
  operation: ImageOperation<Predicting<Learned>, Prediction>;
  /** What a table of predictions holds. For 'scores' that is `score`, and a label for `isAnomalous`. */
  content: 'probabilities' | 'detections' | 'scores';
  /** False if its detections come without score maps. */
  hasMaps?: boolean;
  /** `isSourceOf` tells which stored features this model can be evaluated on. */
  evaluate(
    run: Run,
    learned: Learned,
    inputs: Inputs,
    options: TaskOptions,
    isSourceOf: GivenEncoder['isSourceOf'],
  ): Promise<Evaluated>;
  /** The figures of training's own validation, in words. */
  describeHeldOut(heldOut: HeldOut, summary: Omit<TaskSummary, 'preparation'>): string;
}

/** `Learned` is what training finds. A model can also encode if that has an `encoder`. */
export interface Task<Learned, Groups extends SettingGroup, Prediction = never> {
  /** The settings that it reads. */
  settings: Groups[];
  /** What it changes in `all` presets, and then in each one by name. */
  presets?: Record<string, Partial<ValuesOf<Groups>>>;
  /** Whether `invariance` may be 'auto'. */
  choosesInvariance?: boolean;
  /** Any other of these options is refused. */
  options: Exclude<keyof TrainingOptions, 'checkpoint' | 'settingsWith'>[];
  /** Its part of the model file. */
  fields: { [Name in keyof Learned]-?: z.ZodType<Learned[Name]> };
  /** Whether those fields agree with each other, so that no kernel can fail on them. */
  isConsistent?(learned: Learned): boolean;
  train(
    run: Run,
    inputs: Inputs,
    settings: ValuesOf<Groups>,
    options: TrainingOptions,
  ): Promise<Trained<Learned>>;
  summarise(learned: Learned): TaskSummary;
  predictor?: Predictor<Learned, Prediction>;
}

export const defineTask = <Learned, Groups extends SettingGroup, Prediction = never>(
  task: Task<Learned, Groups, Prediction>,
) => task;

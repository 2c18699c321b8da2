// The options of a model and of its calls.

import { z } from 'zod';
import {
  type CallOptions,
  callback,
  callShape,
  integer,
  number,
  runShape,
} from '../base/options.js';
import { type AnnotationOptions, annotationShape } from '../datasets/examples.js';
import type { Inputs } from '../datasets/inputs.js';
import { DEFAULT_LIMITS, type ImageLimits } from '../images/limits.js';
import type { Progress, RunOptions } from '../runtime/job.js';
import type { TaskOptions } from '../tasks/task.js';

export interface ModelOptions extends RunOptions, Partial<ImageLimits> {
  /** The most calls that may wait for a thread; more fail with OVERLOADED. Default: 10,000. */
  maxQueue?: number;
}

export const modelShape = {
  ...runShape,
  maxPixels: integer(1, 2 ** 31 - 1).default(DEFAULT_LIMITS.maxPixels),
  maxFileBytes: integer(1, 2 ** 31 - 1).default(DEFAULT_LIMITS.maxFileBytes),
  maxQueue: integer(0, Number.MAX_SAFE_INTEGER).default(10_000),
};

export interface PredictOptions extends CallOptions, Pick<TaskOptions, 'threshold' | 'parts'> {}

const threshold = number(0, 1e9).optional();

export const predictShape = {
  ...callShape,
  threshold,
  parts: z
    .union([z.boolean(), z.object({ x: z.number(), y: z.number() })], 'true, or a point')
    .optional(),
};

/** How to read an example's mask. Default: as the model's training did. */
export interface OverlayOptions extends CallOptions, Omit<AnnotationOptions, 'annotations'> {}

const { palette, instances } = annotationShape;
export const overlayShape = { ...callShape, palette, instances };

export interface RunCallOptions extends CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface EvaluateOptions
  extends RunCallOptions,
    AnnotationOptions,
    Pick<TaskOptions, 'threshold'> {
  /** An HTML file to write, with curves, the confusion matrix and the worst mistakes. */
  report?: string;
}

export interface ReportOptions extends RunCallOptions {
  /** Images in which to find the patches that most excite each word. */
  images?: Inputs;
}

const runCallShape = { ...callShape, onProgress: callback<Progress>().optional() };
export const evaluateShape = {
  ...runCallShape,
  ...annotationShape,
  threshold,
  report: z.string('a path').optional(),
};
export const reportShape = { ...runCallShape, images: z.custom<Inputs>().optional() };

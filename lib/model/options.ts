// The options of a model and of its calls.

import { z } from 'zod';
import { HyperfeaturesError } from '../base/errors.js';
import {
  type CallOptions,
  callback,
  callShape,
  integer,
  number,
  runShape,
} from '../base/options.js';
import { annotationShape } from '../datasets/examples.js';
import type { Inputs } from '../datasets/inputs.js';
import { DEFAULT_LIMITS, type ImageLimits } from '../images/limits.js';
import type { Progress } from '../images/run.js';
import type { RunOptions } from '../runtime/job.js';
import type { TestOptions } from '../scoring/evaluation.js';
import type { TaskName } from './schema.js';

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

export interface PredictOptions extends CallOptions {
  /** For 'cloud': also give the parts of each class's likeliest patch, in the image or at a point. */
  parts?: boolean | { x: number; y: number };
  /** For 'regions' and 'cloud': the least score of a detection. Default: the one that training chose. */
  threshold?: number;
}

const threshold = number(0, 1e9).optional();

export const predictShape = {
  ...callShape,
  threshold,
  parts: z
    .union([z.boolean(), z.object({ x: z.number(), y: z.number() })], 'true, or a point')
    .optional(),
};

export interface RunCallOptions extends CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface EvaluateOptions extends RunCallOptions, TestOptions {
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

const TASKS_OF_OPTIONS: Record<string, TaskName[]> = {
  annotations: ['regions', 'cloud'],
  palette: ['regions', 'cloud'],
  instances: ['regions', 'cloud'],
  threshold: ['regions', 'cloud'],
  parts: ['cloud'],
  classes: ['classify', 'regions', 'cloud'],
  folds: ['classify', 'regions', 'cloud'],
};

/** An option that a task would ignore is a misunderstanding, and is refused. */
export function checkFitsTask(task: TaskName, options: object): void {
  for (const [name, value] of Object.entries(options)) {
    const tasks = TASKS_OF_OPTIONS[name];
    if (value === undefined || !tasks || tasks.includes(task)) continue;
    const message = `\`${name}\` is for the task ${tasks.join(' or ')}, and not for ${task}`;
    throw new HyperfeaturesError('INVALID_OPTION', message);
  }
}

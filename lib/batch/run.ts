// A run of `encode` or `predict`.

import type { Example } from '../images/example.js';
import type { Model } from '../model/model.js';
import type { Job } from '../runtime/job.js';
import type { Request } from './request.js';
import type { Watcher } from './watcher.js';

export interface BatchRun {
  model: Model;
  job: Job;
  watcher: Watcher;
  request: Request;
  /** The INPUT arguments, and their images. */
  inputs: string[];
  examples: AsyncIterable<Example>;
  /** Whether a list with no image is a finished job, as it is for a daily part. */
  mayBeEmpty: boolean;
  output: string;
  maxErrors?: number;
}

/** Starting the pool takes as long as this many images. */
const INLINE_IMAGES = 8;

export function inlineIfTiny<Run extends BatchRun>(run: Run, images?: number): Run {
  if (images === undefined || images > INLINE_IMAGES) return run;
  run.model.runInline();
  return { ...run, job: run.job.inline() };
}

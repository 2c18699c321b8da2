import { z } from 'zod';
import { HyperfeaturesError } from '../base/errors.js';
import { callback, integer, oneOf, parseOptions } from '../base/options.js';
import { annotationShape } from '../datasets/examples.js';
import type { Inputs } from '../datasets/inputs.js';
import { Run } from '../images/run.js';
import { Job, type Progress } from '../runtime/job.js';
import type { TaskOptions } from '../tasks/task.js';
import { Model } from './model.js';
import { type ModelOptions, modelShape } from './options.js';
import { type Preset, preset, resolveSettings } from './presets.js';
import {
  checkFitsTask,
  type SettingsOptions,
  settingsShape,
  TASK_NAMES,
  type TaskName,
  taskOf,
} from './tasks.js';

export interface TrainOptions
  extends ModelOptions,
    SettingsOptions,
    Omit<TaskOptions, 'threshold' | 'parts'> {
  /** What the model is for, beside encoding. Default: 'encode'. */
  task?: TaskName;
  /** The starting values of the settings. Default: 'default'. */
  preset?: Preset;
  /** With `online`: a file that keeps the progress, and from which training goes on if it exists. */
  checkpoint?: string;
  onProgress?: (progress: Progress) => void;
}

const trainShape = {
  ...z.object(settingsShape).partial().shape,
  ...modelShape,
  ...annotationShape,
  task: oneOf(TASK_NAMES).default('encode'),
  preset: preset.default('default'),
  classes: z.array(z.string('a label').normalize(), 'a list of labels').min(1).optional(),
  folds: integer(2, 100).optional(),
  checkpoint: z.string('a path').optional(),
  onProgress: callback<Progress>().optional(),
};

/**
 * Learns a model from images. Bad images are passed over, and listed in the model's `skipped`.
 *
 * @example
 * const model = await train('photos/', { task: 'classify' });
 * await model.save('model.safetensors');
 */
export async function train(inputs: Inputs, options?: TrainOptions): Promise<Model> {
  const parsed = parseOptions(trainShape, options);
  const { task, maxPixels, maxFileBytes } = parsed;
  const settings = resolveSettings(parsed.preset, task, parsed);
  checkFitsTask(task, parsed);
  if (parsed.checkpoint !== undefined && !parsed.online) {
    throw new HyperfeaturesError('INVALID_OPTION', '`checkpoint` needs `online`');
  }
  const run = new Run(Job.start(parsed), { maxPixels, maxFileBytes }, parsed.onProgress);
  for (const [name, value] of Object.entries(parsed)) {
    if (value !== undefined && name in settingsShape && !(name in settings)) {
      run.warn(`\`${name}\` has no effect on the task ${task}.`);
    }
  }
  const trained = await taskOf(task).train(run, inputs, settings as never, parsed);
  const definition = {
    ...trained.learned,
    task,
    preset: parsed.preset,
    settings: { ...settings, ...trained.chosen },
  };
  return new Model(definition, run.job, parsed, {
    skipped: run.skipped,
    warnings: run.warnings,
    heldOut: trained.heldOut,
    crossValidation: trained.crossValidation?.evaluation,
  });
}

import { z } from 'zod';
import { learnStream } from './hyperfeatures/batch.js';
import type { Encoder } from './hyperfeatures/levels.js';
import { planEncoder } from './hyperfeatures/plan.js';
import { loadSample } from './hyperfeatures/sample.js';
import { type Inputs, listImages } from './images/inputs.js';
import { Random, seedFor } from './maths/random.js';
import { Model, type ModelOptions, modelShape } from './model.js';
import { callback, parseOptions } from './options.js';
import { Job } from './runtime/job.js';
import {
  type Preset,
  preset,
  resolveSettings,
  type SettingsOptions,
  settingsShape,
} from './settings.js';
import { type Progress, Training } from './training.js';

export interface TrainOptions extends ModelOptions, SettingsOptions {
  /** The starting values of the settings. Default: 'default'. */
  preset?: Preset;
  onProgress?: (progress: Progress) => void;
}

const trainShape = {
  ...z.object(settingsShape).partial().shape,
  ...modelShape,
  preset: preset.default('default'),
  onProgress: callback<Progress>().optional(),
};

async function learnEncoder(training: Training, inputs: Inputs): Promise<Encoder> {
  const { job, settings } = training;
  const plan = planEncoder(settings);
  const random = new Random(seedFor(settings.seed, 'images'));
  const examples = await job.abortable(random.sample(listImages(inputs), settings.sampleImages));
  const images = await loadSample(training, examples, plan.preparation);
  const streams = [];
  for (const stream of plan.streams) streams.push(await learnStream(training, stream, images));
  return { preparation: plan.preparation, streams };
}

/**
 * Learns a model from images. Bad images are passed over, and listed in the model's `skipped`.
 *
 * @example
 * const model = await train('photos/', { words: [200, 100, 100] });
 * await model.save('model.safetensors');
 */
export async function train(inputs: Inputs, options?: TrainOptions): Promise<Model> {
  const parsed = parseOptions(trainShape, options);
  const settings = resolveSettings(parsed.preset, parsed);
  const { maxPixels, maxFileBytes } = parsed;
  const job = Job.start(parsed);
  const training = new Training(job, settings, { maxPixels, maxFileBytes }, parsed.onProgress);
  const encoder = await learnEncoder(training, inputs);
  const definition = { task: 'encode', preset: parsed.preset, settings, encoder } as const;
  return new Model(definition, job, parsed, training);
}

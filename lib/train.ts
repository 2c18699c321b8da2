import { z } from 'zod';
import { type PaletteEntry, readPalette } from './annotations/palette.js';
import { labelledExamples, learnImageClassifier } from './classify/images.js';
import { learnRegionClassifier, planRegions } from './classify/regions.js';
import { HyperfeaturesError } from './errors.js';
import { learnEncoder } from './hyperfeatures/learn.js';
import type { Example } from './images/example.js';
import { type Inputs, isRepeatable } from './images/inputs.js';
import { Random, seedFor } from './maths/random.js';
import {
  type AnnotationOptions,
  annotatedExamples,
  annotationShape,
  collect,
  examplesOf,
} from './model/examples.js';
import { Model, type ModelOptions, modelShape } from './model/model.js';
import { type Learned, TASKS, type TaskName } from './model/schema.js';
import { callback, oneOf, parseOptions } from './options.js';
import { Job } from './runtime/job.js';
import {
  type Preset,
  preset,
  resolveSettings,
  type SettingsOptions,
  settingsShape,
} from './settings.js';
import { type Progress, Training } from './training.js';

export interface TrainOptions extends ModelOptions, SettingsOptions, AnnotationOptions {
  /** What the model is for, beside encoding. Default: 'encode'. */
  task?: TaskName;
  /** The starting values of the settings. Default: 'default'. */
  preset?: Preset;
  /** The labels to learn. Other images are left out; other regions are background. Default: all. */
  classes?: string[];
  /** With `online`: a file that keeps the progress, and from which training goes on if it exists. */
  checkpoint?: string;
  onProgress?: (progress: Progress) => void;
}

const trainShape = {
  ...z.object(settingsShape).partial().shape,
  ...modelShape,
  ...annotationShape,
  task: oneOf(TASKS).default('encode'),
  preset: preset.default('default'),
  classes: z.array(z.string('a label').normalize(), 'a list of labels').min(1).optional(),
  checkpoint: z.string('a path').optional(),
  onProgress: callback<Progress>().optional(),
};

type Parsed = ReturnType<typeof parseOptions<typeof trainShape>>;

/** A folder lists one class after another, and the SVM must meet them mixed. */
async function encoderFor(training: Training, examples: Example[]) {
  new Random(seedFor(training.settings.seed, 'order')).shuffle(examples);
  return learnEncoder(training, { list: () => examples, isRepeatable: true });
}

async function learn(training: Training, inputs: Inputs, options: Parsed): Promise<Learned> {
  const { job, settings } = training;
  const { task, classes } = options;
  if (task === 'encode') {
    const source = { list: () => examplesOf(inputs), isRepeatable: isRepeatable(inputs) };
    return { task, encoder: await learnEncoder(training, source) };
  }
  if (task === 'classify') {
    const examples = labelledExamples(await job.abortable(collect(inputs)), classes);
    const encoder = await encoderFor(training, examples);
    return { task, encoder, classifier: await learnImageClassifier(training, examples, encoder) };
  }

  const examples = await job.abortable(annotatedExamples(inputs, options));
  const palette: PaletteEntry[] | undefined =
    typeof options.palette === 'string' ? await readPalette(options.palette) : options.palette;
  const encoder = await encoderFor(training, examples);
  const regions = planRegions(encoder, settings.region, settings.regionStride);
  const model = { encoder, regions, labelling: { palette, classes } };
  const classifier = await learnRegionClassifier(training, examples, model);
  const absent = classes?.find((label) => !classifier.classes.includes(label));
  if (absent !== undefined) {
    throw new HyperfeaturesError('INVALID_LABELS', `No region has the label ${absent}`);
  }
  return { task, encoder, regions, palette, classifier };
}

/**
 * Learns a model from images. Bad images are passed over, and listed in the model's `skipped`.
 *
 * @example
 * const model = await train('photos/', { task: 'classify' });
 * await model.save('model.safetensors');
 */
export async function train(inputs: Inputs, options?: TrainOptions): Promise<Model> {
  const parsed = parseOptions(trainShape, options);
  const settings = resolveSettings(parsed.preset, parsed);
  const { maxPixels, maxFileBytes } = parsed;
  const job = Job.start(parsed);
  const training = new Training(
    settings,
    parsed.checkpoint,
    job,
    { maxPixels, maxFileBytes },
    parsed.onProgress,
  );
  const learned = await learn(training, inputs, parsed);
  return new Model({ ...learned, preset: parsed.preset, settings }, job, parsed, training);
}

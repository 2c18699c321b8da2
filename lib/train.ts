import { z } from 'zod';
import { type PaletteEntry, readPalette } from './annotations/palette.js';
import { labelledExamples, learnImageClassifier } from './classify/images.js';
import { learnRegionClassifier, planRegions } from './classify/regions.js';
import { learnClouds } from './cloud/train.js';
import { HyperfeaturesError } from './errors.js';
import { learnEncoder } from './hyperfeatures/learn.js';
import { planFront } from './hyperfeatures/plan.js';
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

/** A folder lists one class after another, and the classifiers must meet them mixed. */
const mixed = ({ settings }: Training, examples: Example[]) =>
  new Random(seedFor(settings.seed, 'order')).shuffle(examples);

const encoderFor = (training: Training, examples: Example[]) =>
  learnEncoder(training, { list: () => examples, isRepeatable: true });

function checkFound(wanted: string[] | undefined, found: string[]): void {
  const absent = wanted?.find((label) => !found.includes(label));
  if (absent === undefined) return;
  throw new HyperfeaturesError(
    'INVALID_LABELS',
    `Nothing in the training images has the label ${absent}`,
  );
}

async function learn(training: Training, inputs: Inputs, options: Parsed): Promise<Learned> {
  const { job, settings } = training;
  const { task, classes } = options;
  if (task === 'encode') {
    const source = { list: () => examplesOf(inputs), isRepeatable: isRepeatable(inputs) };
    return { task, encoder: await learnEncoder(training, source) };
  }
  if (task === 'classify') {
    const examples = mixed(
      training,
      labelledExamples(await job.abortable(collect(inputs)), classes),
    );
    const encoder = await encoderFor(training, examples);
    return { task, encoder, classifier: await learnImageClassifier(training, examples, encoder) };
  }

  const examples = mixed(training, await job.abortable(annotatedExamples(inputs, options)));
  const palette: PaletteEntry[] | undefined =
    typeof options.palette === 'string' ? await readPalette(options.palette) : options.palette;
  if (task === 'cloud') {
    const cloud = await learnClouds(training, examples, planFront(settings), { palette, classes });
    checkFound(classes, cloud.classes);
    return { task, cloud, palette };
  }
  const encoder = await encoderFor(training, examples);
  const regions = planRegions(encoder, settings.region, settings.regionStride);
  const model = { encoder, regions, labelling: { palette, classes } };
  const classifier = await learnRegionClassifier(training, examples, model);
  checkFound(classes, classifier.classes);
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
  const settings = resolveSettings(parsed.preset, parsed.task, parsed);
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

import { z } from 'zod';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { callback, integer, oneOf, parseOptions } from '../base/options.js';
import { Random, seedFor } from '../base/random.js';
import { warnOfBlends } from '../datasets/annotations/survey.js';
import { findOriginals } from '../datasets/copies.js';
import {
  type AnnotationOptions,
  annotatedExamples,
  annotationShape,
  collect,
  examplesOf,
  maskSchemeFor,
} from '../datasets/examples.js';
import { type Inputs, isRepeatable } from '../datasets/inputs.js';
import { annotationOf, checkCopies, checkLabels } from '../datasets/label-checks.js';
import { type SettingsOptions, settingsShape, unusedSettings } from '../features/settings.js';
import { learnEncoder } from '../features/training/learn.js';
import type { Example } from '../images/example.js';
import { type Progress, Training } from '../images/run.js';
import { type GroupedExample, groupCopies } from '../learn/folds.js';
import { Job } from '../runtime/job.js';
import { labelledExamples } from '../tasks/classify/train.js';
import { crossValidate, dealOuterFolds } from '../tasks/shared/cross-validation.js';
import { chooseGeometry } from '../tasks/shared/geometry.js';
import { type Lesson, learnPredictor } from '../tasks/shared/localiser-training.js';
import { Model } from './model.js';
import { checkFitsTask, type ModelOptions, modelShape } from './options.js';
import { type Preset, preset, resolveSettings } from './presets.js';
import { classesOf, TASKS, type TaskName } from './schema.js';

export interface TrainOptions extends ModelOptions, SettingsOptions, AnnotationOptions {
  /** What the model is for, beside encoding. Default: 'encode'. */
  task?: TaskName;
  /** The starting values of the settings. Default: 'default'. */
  preset?: Preset;
  /** The labels to learn. Other images are left out; other regions are background. Default: all. */
  classes?: string[];
  /** Also cross-validates in this many folds, of whole images or groups: see `crossValidation`. */
  folds?: number;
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
  folds: integer(2, 100).optional(),
  checkpoint: z.string('a path').optional(),
  onProgress: callback<Progress>().optional(),
};

type Parsed = ReturnType<typeof parseOptions<typeof trainShape>>;

/** The examples, ready to be split. They are shuffled, since a folder lists one class after another. */
async function groupedExamples(
  training: Training,
  examples: Example[],
  labelOf: (example: Example) => string | undefined,
): Promise<GroupedExample[]> {
  const originals = await findOriginals(training, examples);
  checkCopies(training, examples, originals, labelOf);
  return new Random(seedFor(training.settings.seed, 'order')).shuffle(
    groupCopies(examples, originals),
  );
}

async function lessonFor(
  training: Training,
  task: Lesson['task'],
  inputs: Inputs,
  options: Parsed,
): Promise<Lesson> {
  const { job, settings } = training;
  const { classes } = options;
  if (task === 'classify') {
    const examples = labelledExamples(await job.abortable(collect(inputs)), classes);
    return {
      task,
      examples: await groupedExamples(training, examples, ({ label }) => label),
      labelling: {},
    };
  }
  if (settings.descriptor === 'own')
    throw invalid('descriptor', `sift or phog, for the task ${task}`, 'own');
  if (settings.trim) throw invalid('trim', `off, for the task ${task}`, true);
  const listed = await job.abortable(annotatedExamples(inputs, options));
  const examples = await groupedExamples(training, listed, annotationOf);
  const masks = await maskSchemeFor(training, examples, options);
  training.masks = masks;
  warnOfBlends(training, masks);
  const labelling = { masks, classes, keepsSmall: settings.labelBy === 'auto' };
  const geometry = await chooseGeometry(training, examples, labelling);
  training.settings = { ...settings, ...geometry };
  return { task, examples, labelling: { ...labelling, byOverlap: geometry.labelBy === 'overlap' } };
}

async function learn(training: Training, inputs: Inputs, options: Parsed) {
  const { task } = options;
  if (task === 'encode') {
    const source = { list: () => examplesOf(inputs), isRepeatable: isRepeatable(inputs) };
    return { learned: { task, encoder: await learnEncoder(training, source) } };
  }
  const lesson = await lessonFor(training, task, inputs, options);
  const folds = options.folds ? dealOuterFolds(lesson, options.folds) : undefined;
  const { model: learned, heldOut } = await learnPredictor(training, lesson);
  checkLabels(training, classesOf(learned));
  return {
    learned,
    heldOut,
    crossValidation: folds && (await crossValidate(training, lesson, folds, classesOf(learned))),
  };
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
  const { task, checkpoint, maxPixels, maxFileBytes } = parsed;
  checkFitsTask(task, parsed);
  if (checkpoint !== undefined && !settings.online) {
    throw new HyperfeaturesError('INVALID_OPTION', '`checkpoint` needs `online`');
  }
  const job = Job.start(parsed);
  const training = new Training(
    settings,
    checkpoint,
    job,
    { maxPixels, maxFileBytes },
    parsed.onProgress,
  );
  for (const name of unusedSettings(task, parsed)) {
    training.warn(`\`${name}\` has no effect on the task ${task}.`);
  }
  const { learned, ...figures } = await learn(training, inputs, parsed);
  const { skipped, warnings } = training;
  const definition = { ...learned, preset: parsed.preset, settings: training.settings };
  return new Model(definition, job, parsed, { skipped, warnings, ...figures });
}

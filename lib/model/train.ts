import { types } from 'node:util';
import { z } from 'zod';
import { HyperfeaturesError } from '../base/errors.js';
import { callback, flag, integer, oneOf, parseOptions } from '../base/options.js';
import { namesOf } from '../base/settings.js';
import { annotationShape } from '../datasets/examples.js';
import { type Inputs, withSplit } from '../datasets/inputs.js';
import { boundsOf, settledBy } from '../features/plan.js';
import { ENCODER_GROUPS } from '../features/settings.js';
import { Run } from '../images/run.js';
import { Job, type Progress } from '../runtime/job.js';
import { suspectLabelsOf } from '../scoring/evaluation.js';
import type { TaskOptions, TrainingOptions } from '../tasks/task.js';
import { checkScoresFile, writeScores } from './held-out-scores.js';
import { loadModel, loadShape } from './load.js';
import { Model } from './model.js';
import type { ModelOptions } from './options.js';
import { type Preset, preset, resolveSettings } from './presets.js';
import { writeReport } from './results.js';
import {
  checkFitsTask,
  type Settings,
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
  /** What the model is for, beside encoding. Default: 'encode', or 'classify' with `encoder` or `multiLabel`. */
  task?: TaskName;
  /** The starting values of the settings. Default: 'default'. An `encoder` brings its own. */
  preset?: Preset;
  /** A model, or its file, whose features are kept. The inputs may then include outputs of `encode`. */
  encoder?: Model | string | URL | Uint8Array;
  /** With `folds`: an HTML file to write, with the figures and the likeliest wrong labels. */
  report?: string;
  /** With `online`: a file that keeps the progress, and from which training goes on if it exists. */
  checkpoint?: string;
  onProgress?: (progress: Progress) => void;
}

const file = z.string('a path').optional();

const trainShape = {
  ...z.object(settingsShape).partial().shape,
  ...loadShape,
  ...annotationShape,
  task: oneOf(TASK_NAMES).optional(),
  preset: preset.optional(),
  encoder: z
    .union(
      [
        z.instanceof(Model),
        z.string(),
        z.instanceof(URL),
        z.custom<Uint8Array>(types.isUint8Array),
      ],
      'a model, or its file',
    )
    .optional(),
  classes: z.array(z.string('a label').normalize(), 'a list of labels').min(1).optional(),
  // False asks for nothing, so it suits every task.
  multiLabel: flag()
    .optional()
    .transform((isOn) => isOn || undefined),
  folds: integer(2, 100).optional(),
  scores: file,
  report: file,
  checkpoint: file,
  onProgress: callback<Progress>().optional(),
};

type Parsed = ReturnType<typeof parseOptions<typeof trainShape>>;

const NEEDS = { checkpoint: 'online', scores: 'folds', report: 'folds' } as const;

function checkNeeds(options: Parsed): void {
  for (const [name, needed] of Object.entries(NEEDS)) {
    if (options[name as keyof typeof NEEDS] === undefined || options[needed]) continue;
    throw new HyperfeaturesError('INVALID_OPTION', `\`${name}\` needs \`${needed}\``);
  }
}

const ENCODER_SETTINGS = namesOf(...ENCODER_GROUPS);

const unchangeable = (name: string) =>
  new HyperfeaturesError(
    'INVALID_OPTION',
    `\`${name}\` cannot be changed, since \`encoder\` decides the features`,
  );

/** What a new model takes from the model whose encoder it keeps. */
async function inheritanceOf(options: Parsed) {
  const { encoder: given, threads, backend, signal, maxModelBytes } = options;
  if (given === undefined) return undefined;
  const fixed = ENCODER_SETTINGS.find((name) => options[name as keyof Settings] !== undefined);
  if (fixed) throw unchangeable(fixed);
  const source =
    given instanceof Model
      ? given
      : await loadModel(given, { threads, backend, signal, maxModelBytes });
  const { preset: name, settings } = source.inspect();
  if (options.preset !== undefined && options.preset !== name) throw unchangeable('preset');
  const kept = Object.fromEntries(
    Object.entries(settings).filter(([key]) => ENCODER_SETTINGS.includes(key)),
  );
  return {
    given: { encoder: source.encoder(), isSourceOf: source.isSourceOf },
    preset: preset.safeParse(name).data,
    // An encoder's size is settled, whatever the annotations would ask for.
    settings: { ...kept, ...(kept.size === 'auto' && { size: boundsOf('auto').join('x') }) },
    ancestors: source.lineage(),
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
  const { scores, report, maxPixels, maxFileBytes } = parsed;
  const { task = parsed.encoder || parsed.multiLabel ? 'classify' : 'encode' } = parsed;
  checkFitsTask(task, parsed);
  checkNeeds(parsed);
  if (scores !== undefined) await checkScoresFile(scores);
  const inherited = await inheritanceOf(parsed);
  const { preset: name = inherited?.preset ?? 'default' } = parsed;
  const settingsWith = (chosen: object = {}) => ({
    ...resolveSettings(name, task, { ...parsed, ...chosen }),
    ...inherited?.settings,
  });
  const settings = settingsWith();

  const run = new Run(Job.start(parsed), { maxPixels, maxFileBytes }, parsed.onProgress);
  for (const [key, value] of Object.entries(parsed)) {
    if (value !== undefined && key in settingsShape && !(key in settings)) {
      run.warn(`\`${key}\` has no effect on the task ${task}.`);
    }
  }
  const trained = await taskOf(task).train(run, withSplit(inputs, 'train'), settings as never, {
    ...parsed,
    encoder: inherited?.given,
    settingsWith: settingsWith as TrainingOptions['settingsWith'],
  });
  const { learned, chosen, notes, heldOut, crossValidation: folded } = trained;
  const definition = {
    ...learned,
    task,
    preset: name,
    settings: { ...settings, ...chosen, ...(learned.encoder && settledBy(learned.encoder)) },
    ancestors: inherited?.ancestors,
  };
  const crossValidation = folded && {
    ...folded.evaluation,
    // Even a right mask has single pixels that a model disputes.
    suspectLabels:
      folded.evaluation.unit === 'pixels' ? [] : await suspectLabelsOf(run.job, folded.testSet),
  };
  const model = new Model(definition, run.job, parsed, {
    skipped: run.skipped,
    warnings: run.warnings,
    notes,
    heldOut,
    crossValidation,
  });

  if (folded && scores !== undefined) await writeScores(run, scores, model.hash, folded);
  if (crossValidation && report !== undefined) {
    await writeReport(run, report, model.inspect(), { ...folded, evaluation: crossValidation });
  }
  return model;
}

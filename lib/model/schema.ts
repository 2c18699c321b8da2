// What a model file holds.

import { z } from 'zod';
import { HyperfeaturesError } from '../base/errors.js';
import type { MaskOptions } from '../datasets/annotations/mask.js';
import { paletteSchema } from '../datasets/annotations/palette.js';
import { type Encoder, vectorLength } from '../features/levels.js';
import { encoderSchema as encoder } from '../features/schema.js';
import { type Settings, settingsShape } from '../features/settings.js';
import type { DocumentFormat } from '../formats/document.js';
import { affine, count } from '../formats/tensors.js';
import type { Classifier } from '../learn/svm/classifier.js';
import type { Detector } from '../scoring/detections.js';
import { cloudSchema } from '../tasks/cloud/schema.js';
import type { CloudModel } from '../tasks/cloud/train.js';
import { type Regions, regionEncoder } from '../tasks/regions/regions.js';

export const TASKS = ['encode', 'classify', 'regions', 'cloud'] as const;
export type TaskName = (typeof TASKS)[number];

/** The models that give maps and detections. */
export type Localiser = { detector: Detector } & MaskOptions &
  (
    | { task: 'regions'; encoder: Encoder; regions: Regions; classifier: Classifier }
    | { task: 'cloud'; cloud: CloudModel }
  );

/** The models that can predict. */
export type Predictor = { task: 'classify'; encoder: Encoder; classifier: Classifier } | Localiser;

/** What training finds. It alone decides the model's results. */
export type Learned = { task: 'encode'; encoder: Encoder } | Predictor;

/** With a record, for people, of how it was trained. */
export type ModelDefinition = Learned & { preset: string; settings: Partial<Settings> };

export const encoderOf = (model: Learned) => (model.task === 'cloud' ? undefined : model.encoder);

export const preparationOf = (model: Learned) =>
  (model.task === 'cloud' ? model.cloud : model.encoder).preparation;

export function classesOf(model: Learned): string[] {
  if (model.task === 'encode') return [];
  return (model.task === 'cloud' ? model.cloud : model.classifier).classes;
}

const classifier = z.object({
  classes: z.array(z.string()).min(1),
  choices: z.array(z.object({ depth: z.int().min(0), weight: z.number(), cost: z.number() })),
  scorer: affine,
  byDepth: z.array(affine),
});

const fits = ({ classes, choices, scorer, byDepth }: Classifier, inputs: Encoder) =>
  choices.length === classes.length &&
  [scorer, ...byDepth].every(
    ({ weights }) => weights.rows === vectorLength(inputs) && weights.cols === classes.length,
  );

const localising = {
  detector: z.object({ threshold: z.number(), byOverlap: z.boolean() }),
  palette: paletteSchema.optional(),
  instances: z.boolean().optional(),
};

const record = { preset: z.string(), settings: z.object(settingsShape).partial() };

export const MODEL_FORMAT: DocumentFormat<ModelDefinition> = {
  name: 'hyperfeatures model',
  version: 2,
  codes: { corrupt: 'MODEL_CORRUPT', tooNew: 'MODEL_TOO_NEW' },
  schema: z.discriminatedUnion('task', [
    z.object({ task: z.literal('encode'), ...record, encoder }),
    z
      .object({ task: z.literal('classify'), ...record, encoder, classifier })
      .refine((model) => fits(model.classifier, model.encoder)),
    z
      .object({
        task: z.literal('regions'),
        ...record,
        encoder,
        regions: z.object({ size: count, stride: count, levels: z.array(z.int().min(0)) }),
        ...localising,
        classifier,
      })
      .refine(
        (model) => model.regions.levels[0] > 0 && fits(model.classifier, regionEncoder(model)),
      ),
    z.object({
      task: z.literal('cloud'),
      ...record,
      cloud: cloudSchema,
      ...localising,
    }),
  ]),
};

export function checkEncodes(task: TaskName): void {
  if (task !== 'cloud') return;
  const message = 'A cloud model scores patches, and has no feature vector';
  throw new HyperfeaturesError('WRONG_TASK', message);
}

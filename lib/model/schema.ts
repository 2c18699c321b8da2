// What a model file holds.

import { z } from 'zod';
import { memoised } from '../base/collections.js';
import type { Encoder } from '../features/levels.js';
import { encoderSchema } from '../features/schema.js';
import type { DocumentFormat } from '../formats/document.js';
import { writeDocument } from '../formats/document.js';
import { checksumOf } from '../formats/safetensors.js';
import {
  type Learned,
  type Settings,
  settingsShape,
  TASK_NAMES,
  type TaskName,
  taskOf,
} from './tasks.js';

/** What training found, which alone decides the model's results, and a record for people of how. */
export interface ModelDefinition extends Learned {
  task: TaskName;
  preset: string;
  settings: Partial<Settings>;
  /** The hashes of the models that the encoder came down through. Older outputs record only those. */
  ancestors?: string[];
}

const record = {
  preset: z.string(),
  settings: z.object(settingsShape).partial(),
  ancestors: z.array(z.string()).optional(),
};

const [first, ...others] = TASK_NAMES.map((name) => {
  const { fields, isConsistent } = taskOf(name);
  return z
    .object({ task: z.literal(name), ...record, ...fields })
    .refine((model) => isConsistent?.(model) ?? true);
});

export const MODEL_FORMAT: DocumentFormat<ModelDefinition> = {
  name: 'hyperfeatures model',
  version: 3,
  codes: { corrupt: 'MODEL_CORRUPT', tooNew: 'MODEL_TOO_NEW' },
  schema: z.discriminatedUnion('task', [first, ...others]),
};

/** Changing this, or the order of the encoder's schema, would change the hash of every encoder. */
const ENCODER_FORMAT = {
  name: 'hyperfeatures encoder',
  version: 1,
  codes: MODEL_FORMAT.codes,
  schema: encoderSchema as z.ZodType<Encoder>,
};

export const hashOfEncoder = memoised((encoder: Encoder) =>
  checksumOf(writeDocument(ENCODER_FORMAT, encoder)),
);

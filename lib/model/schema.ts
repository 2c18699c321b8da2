// What a model file holds.

import { z } from 'zod';
import type { DocumentFormat } from '../formats/document.js';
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
}

const record = { preset: z.string(), settings: z.object(settingsShape).partial() };

const [first, ...others] = TASK_NAMES.map((name) => {
  const { fields, isConsistent } = taskOf(name);
  return z
    .object({ task: z.literal(name), ...record, ...fields })
    .refine((model) => isConsistent?.(model) ?? true);
});

export const MODEL_FORMAT: DocumentFormat<ModelDefinition> = {
  name: 'hyperfeatures model',
  version: 2,
  codes: { corrupt: 'MODEL_CORRUPT', tooNew: 'MODEL_TOO_NEW' },
  schema: z.discriminatedUnion('task', [first, ...others]),
};

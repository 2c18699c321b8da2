import type { z } from 'zod';
import { examplesOf } from '../../datasets/examples.js';
import { isRepeatable } from '../../datasets/inputs.js';
import type { Encoder } from '../../features/levels.js';
import { encoderSchema } from '../../features/schema.js';
import { ENCODER_GROUPS } from '../../features/settings.js';
import { LEARNING } from '../../learn/settings.js';
import { defineTask } from '../task.js';

/** Gives each image a feature vector, and nothing more. */
export const encode = defineTask({
  settings: [...ENCODER_GROUPS, LEARNING],
  options: [],
  fields: { encoder: encoderSchema as z.ZodType<Encoder> },
  async train(run, inputs, settings, { checkpoint }) {
    const { learnEncoder } = await import('../../features/training/learn.js');
    const source = {
      list: () => examplesOf(inputs),
      isRepeatable: isRepeatable(inputs),
      checkpoint,
    };
    return { learned: { encoder: await learnEncoder(run, settings, source) } };
  },
  summarise: ({ encoder }) => ({ preparation: encoder.preparation, classes: [] }),
});

import { percent } from '../../base/wording.js';
import { encoderSchema } from '../../features/schema.js';
import { ENCODER_GROUPS } from '../../features/settings.js';
import { LEARNING, SVM } from '../../learn/settings.js';
import { classifierSchema, fitsEncoder, summariseClasses } from '../shared/head.js';
import { defineTask } from '../task.js';
import { classifyImages, type ImageClassifier } from './model.js';

/** Gives each image a label. */
export const classify = defineTask({
  settings: [...ENCODER_GROUPS, LEARNING, SVM],
  options: ['classes', 'folds'],
  fields: { encoder: encoderSchema, classifier: classifierSchema },
  isConsistent: ({ classifier, encoder }: ImageClassifier) => fitsEncoder(classifier, encoder),
  train: async (...all) => (await import('./train.js')).trainClassifier(...all),
  summarise: ({ encoder, classifier }) => ({
    preparation: encoder.preparation,
    classes: summariseClasses(classifier),
  }),
  predictor: {
    operation: classifyImages,
    content: 'probabilities',
    evaluate: async (run, model, inputs) =>
      (await import('./testing.js')).evaluateClassifier(run, model, inputs),
    describeHeldOut: ({ accuracy, meanClassAccuracy }) =>
      `accuracy ${percent(accuracy)}, mean class accuracy ${percent(meanClassAccuracy)}`,
  },
});

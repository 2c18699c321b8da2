import { percent } from '../../base/wording.js';
import { encoderSchema } from '../../features/schema.js';
import { ENCODER_GROUPS } from '../../features/settings.js';
import { LEARNING, SVM } from '../../learn/settings.js';
import { classifierSchema, fitsEncoder, summariseClasses } from '../shared/head.js';
import { defineTask } from '../task.js';
import { familiaritySchema, fitsProfile } from './familiarity.js';
import { classifyImages, type ImageClassifier } from './model.js';

/** Gives each image a label, or several. */
export const classify = defineTask({
  settings: [...ENCODER_GROUPS, LEARNING, SVM],
  presets: { default: { invariance: 'auto' }, accurate: { invariance: 'auto' } },
  choosesInvariance: true,
  options: ['classes', 'folds', 'scores', 'encoder', 'multiLabel'],
  fields: {
    encoder: encoderSchema,
    classifier: classifierSchema,
    familiarity: familiaritySchema.optional(),
  },
  isConsistent: ({ classifier, encoder, familiarity }: ImageClassifier) =>
    fitsEncoder(classifier, encoder) && (!familiarity || fitsProfile(familiarity, encoder)),
  train: async (...all) => (await import('./train.js')).trainClassifier(...all),
  summarise: ({ encoder, classifier, familiarity }) => ({
    preparation: encoder.preparation,
    classes: summariseClasses(classifier),
    ...(classifier.isMultiLabel && { multiLabel: true }),
    ...(familiarity && { judgesFamiliarity: true }),
  }),
  predictor: {
    operation: classifyImages,
    content: 'probabilities',
    evaluate: async (run, model, inputs, _, isSourceOf) =>
      (await import('./testing.js')).evaluateClassifier(run, model, inputs, isSourceOf),
    describeHeldOut: ({ accuracy, meanClassAccuracy }, { multiLabel }) =>
      multiLabel
        ? `all labels right ${percent(accuracy)}, mean recall ${percent(meanClassAccuracy)}`
        : `accuracy ${percent(accuracy)}, mean class accuracy ${percent(meanClassAccuracy)}`,
  },
});

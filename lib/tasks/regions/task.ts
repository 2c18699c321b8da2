import { z } from 'zod';
import { USUAL_CELL_SIZE } from '../../features/descriptors/sift.js';
import { encoderSchema } from '../../features/schema.js';
import { ENCODER_GROUPS } from '../../features/settings.js';
import { count } from '../../formats/tensors.js';
import { LEARNING, SVM } from '../../learn/settings.js';
import { classifierSchema, fitsEncoder, summariseClasses } from '../shared/head.js';
import {
  boxesFit,
  DETECTIONS,
  describeDetections,
  LOCALISER_OPTIONS,
  localiserFields,
} from '../shared/localiser.js';
import { defineTask } from '../task.js';
import { predictRegions, REGIONS, type RegionModel } from './model.js';
import { regionEncoder } from './regions.js';

const training = () => import('./train.js');

/** Labels overlapping squares of each image. */
export const regions = defineTask({
  settings: [...ENCODER_GROUPS, LEARNING, SVM, REGIONS, DETECTIONS],
  presets: {
    // A region's label must not depend on where in the image it is.
    all: { coordinates: [0], trim: false, cellSize: USUAL_CELL_SIZE },
    default: { colourWeight: 1 },
    fast: { colourWeight: 1 },
    // There are some hundred regions to an image, so each gets a shorter vector.
    accurate: { words: [32, 16], colour: [8], pca: [48, 32], mirror: 0 },
  },
  options: [...LOCALISER_OPTIONS, 'encoder'],
  fields: {
    encoder: encoderSchema,
    regions: z.object({ size: count, stride: count, levels: z.array(z.int().min(0)) }),
    ...localiserFields,
    classifier: classifierSchema,
  },
  isConsistent: (model: RegionModel) =>
    model.regions.levels[0] > 0 &&
    boxesFit(model, model.classifier.classes) &&
    fitsEncoder(model.classifier, regionEncoder(model)),
  train: async (...all) => (await training()).trainRegions(...all),
  summarise: ({ encoder, classifier, detector, boxes }) => ({
    preparation: encoder.preparation,
    classes: summariseClasses(classifier),
    threshold: detector.threshold,
    fitsBoxes: boxes !== undefined,
  }),
  predictor: {
    operation: predictRegions,
    content: 'detections',
    evaluate: async (run, model, inputs, options) =>
      (await training()).tester.evaluate(run, model, inputs, options),
    describeHeldOut: describeDetections,
  },
});

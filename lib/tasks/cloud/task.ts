import { isDeepStrictEqual } from 'node:util';
import { ARCS, type Architecture, inAnyDirection } from '../../features/neighbour-graph.js';
import { CLUSTERING, IMAGE, INVARIANCE, PHOG_PYRAMID, SIZE } from '../../features/settings.js';
import { LEARNING } from '../../learn/settings.js';
import {
  boxesFit,
  DETECTIONS,
  describeDetections,
  LOCALISER_OPTIONS,
  localiserFields,
} from '../shared/localiser.js';
import { defineTask } from '../task.js';
import { type CloudLocaliser, predictClouds } from './predict.js';
import { cloudSchema } from './schema.js';
import { CLOUDS } from './settings.js';

const training = () => import('./train.js');

function architectureName(architecture: Architecture): string {
  const arc = ARCS.findIndex((one) =>
    [one, inAnyDirection(one)].some((form) => isDeepStrictEqual(form, architecture)),
  );
  if (arc >= 0) return `Arc${arc + 1}`;
  return architecture[0].length > 1
    ? `${architecture.length} free parts`
    : `partitions ${architecture}`;
}

/** Labels each patch by its cloud features. */
export const cloud = defineTask({
  settings: [SIZE, INVARIANCE, IMAGE, CLUSTERING, LEARNING, DETECTIONS, CLOUDS],
  presets: {
    all: { ...PHOG_PYRAMID, iterations: 3 },
    paper: {
      architecture: 4,
      radius: 60,
      models: 256,
      objective: 'sum',
      regression: 'mixture',
      basisWidth: 3,
      ridge: 1,
    },
  },
  options: [...LOCALISER_OPTIONS, 'parts'],
  fields: { cloud: cloudSchema, ...localiserFields },
  isConsistent: (model: CloudLocaliser) => boxesFit(model, model.cloud.classes),
  train: async (...all) => (await training()).trainClouds(...all),
  summarise: ({ cloud: { preparation, classes, classifiers }, detector }: CloudLocaliser) => ({
    preparation,
    classes: classifiers.map(({ architecture, radius, positive }, index) => ({
      label: classes[index],
      architecture: architectureName(architecture),
      radius,
      models: positive.roots.rows,
    })),
    threshold: detector.threshold,
  }),
  predictor: {
    operation: predictClouds,
    content: 'detections',
    evaluate: async (run, model, inputs, options) =>
      (await training()).tester.evaluate(run, model, inputs, options),
    describeHeldOut: describeDetections,
  },
});

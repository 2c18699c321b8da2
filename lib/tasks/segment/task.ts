import { flag, integer } from '../../base/options.js';
import { orAuto, setting } from '../../base/settings.js';
import { INVARIANCE, SIZE } from '../../features/settings.js';
import { LEARNING } from '../../learn/settings.js';
import { describeDetections, LOCALISER_OPTIONS } from '../shared/localiser.js';
import { defineTask } from '../task.js';
import { isConsistent, segmenterFields } from './model.js';
import { predictSegments } from './predict.js';

const NETWORK = {
  heading: 'The network',
  settings: {
    steps: setting(
      orAuto(integer(1, 1_000_000), 'a number of steps'),
      'auto',
      'steps of gradient descent; auto grows with the number of labelled pixels',
    ),
    context: setting(
      flag(),
      true,
      'let the 400 pixels around a pixel count, and not only the nearest',
    ),
  },
};

/** Labels every pixel. */
export const segment = defineTask({
  settings: [SIZE, INVARIANCE, LEARNING, NETWORK],
  presets: { all: { size: 'auto' }, fast: { steps: 300 }, accurate: { steps: 10_000 } },
  options: [...LOCALISER_OPTIONS],
  fields: segmenterFields,
  isConsistent,
  train: async (...all) => (await import('./train.js')).trainSegmenter(...all),
  summarise: ({ preparation, classes, threshold }) => ({
    preparation,
    classes: classes.map((label) => ({ label })),
    threshold,
  }),
  predictor: {
    operation: predictSegments,
    content: 'detections',
    hasMaps: false,
    async evaluate(run, model, inputs, { threshold = model.threshold, ...options }) {
      const { evaluateAnnotated } = await import('../shared/annotated-set.js');
      const { testSegmenter } = await import('./testing.js');
      return evaluateAnnotated(run, inputs, options, model, (examples, labelling) =>
        testSegmenter(run, { ...model, threshold }, examples, labelling),
      );
    },
    describeHeldOut: describeDetections,
  },
});

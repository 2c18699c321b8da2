// A whole task in one file. The test copies it to lib/tasks/exposure/task.ts, where its imports lead.

import { z } from 'zod';
import { asRow, mean } from '../../base/matrix.js';
import { number } from '../../base/options.js';
import { setting } from '../../base/settings.js';
import { collect } from '../../datasets/examples.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation, type Sample } from '../../images/operations.js';
import { decodeImage, workingImage } from '../../images/working.js';
import { softmax } from '../../learn/calibration.js';
import type { Context } from '../../runtime/context.js';
import { sharing, unpack } from '../../runtime/shared.js';
import { evaluationOf, type Tested } from '../../scoring/evaluation.js';
import { byClass } from '../../scoring/maps.js';
import { defineTask, type Predicting } from '../task.js';

interface Exposure {
  usual: number;
  steepness: number;
}

const CLASSES = ['dark', 'light'];
const PREPARATION = { bounds: [32, 32], patch: 1 } as const;

const EXPOSURE = {
  heading: 'Exposure',
  settings: { steepness: setting(number(1, 100), 10, 'the logit of a unit of brightness') },
};

async function brightnessOf(context: Context, { image }: Sample, limits: ImageLimits) {
  const { planes } = workingImage(context, await decodeImage(image, PREPARATION, limits));
  return mean([...planes[0].data]);
}

const measure = defineImageOperation(
  import.meta.url,
  'measure',
  (context, sample, { limits }: { limits: ImageLimits }) => brightnessOf(context, sample, limits),
);

const judge = defineImageOperation(
  import.meta.url,
  'judge',
  async (context, sample, { model, limits }: Predicting<Exposure>) => {
    const { usual, steepness } = unpack(model);
    const logit = steepness * ((await brightnessOf(context, sample, limits)) - usual);
    const probabilities = softmax([0, logit], false);
    return {
      label: CLASSES[Number(logit > 0)],
      probabilities: byClass(CLASSES, (index) => probabilities[index]),
      logit,
    };
  },
);

/** Says whether an image is darker or lighter than the training images' mean. */
export const exposure = defineTask({
  settings: [EXPOSURE],
  options: [],
  fields: { usual: z.number(), steepness: z.number() },
  async train(run, inputs, { steepness }) {
    const all: number[] = [];
    for await (const { value } of run.mapImages('measuring', measure, await collect(inputs), {})) {
      all.push(value);
    }
    return { learned: { usual: mean(all), steepness } };
  },
  summarise: () => ({ preparation: PREPARATION, classes: CLASSES.map((label) => ({ label })) }),
  predictor: {
    operation: judge,
    content: 'probabilities',
    evaluate: (run, learned, inputs) =>
      sharing(learned, async (model) => {
        const tested: Tested[] = [];
        const results = run.mapImages('judging', judge, await collect(inputs), { model });
        for await (const { example, value } of results) {
          const scores = asRow(Float32Array.of(-value.logit, value.logit));
          tested.push({ example, scores, byDepth: [], labels: [`${example.label}`] });
        }
        return evaluationOf(run, CLASSES, tested);
      }),
    describeHeldOut: () => 'nothing was held out',
  },
});

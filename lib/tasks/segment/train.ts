// Learns a label for every pixel, from full masks or from strokes.

import { clamp, sum } from '../../base/matrix.js';
import type { MaskScheme } from '../../datasets/annotations/mask.js';
import type { Inputs } from '../../datasets/inputs.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { type Preparation, scaleWithin } from '../../images/working.js';
import { annotatedStrata, readAnnotatedExamples } from '../shared/annotated-set.js';
import { trainAndValidate } from '../shared/cross-validation.js';
import type { Trained, TrainingOptions } from '../task.js';
import { cutCrops } from './crops.js';
import { learnFeatures } from './features.js';
import { BATCH, fitNetworks } from './fit.js';
import { hasLuma } from './input.js';
import { countCropValues } from './labels.js';
import { type Segmenter, shapesOf } from './model.js';
import { addOffsets } from './offsets.js';
import { boundsFor, type Survey, surveyLabels } from './survey.js';
import { testSegmenter } from './testing.js';

interface Settings {
  size: string;
  invariance: string;
  steps: number | 'auto';
  context: boolean;
  memory: number;
  seed: number;
}

/** The steps for a million labelled pixels. They grow with the cube root of that number. */
const STEPS = { forMillion: 900, min: 1200, max: 6000 };

function stepsFor({ images }: Survey, bounds: Preparation['bounds']): number {
  const labelled = images.map(
    ({ size, unlabelled }) =>
      (size.width * size.height - unlabelled) * scaleWithin(size, bounds) ** 2,
  );
  return Math.round(clamp(STEPS.forMillion * Math.cbrt(sum(labelled) / 1e6), STEPS.min, STEPS.max));
}

/** Each crop is used about this many times, with other flips and noise. */
const USES_OF_CROP = 2;

/** Drops the specks in which no pixel's probability reaches 73%. On held-out images that cost no IoU. */
const THRESHOLD = 1;

async function learn(
  run: Run,
  examples: Example[],
  labelling: { masks: MaskScheme; classes?: string[] },
  { seed, memory, ...settings }: Settings,
): Promise<Trained<Segmenter>> {
  const { masks } = labelling;
  const survey = await surveyLabels(run, examples, labelling);
  const { classes } = survey;
  const bounds = boundsFor(settings.size, survey);
  const steps = settings.steps === 'auto' ? stepsFor(survey, bounds) : settings.steps;

  const readable = survey.images.map(({ example }) => example);
  const features = await learnFeatures(run, readable, bounds, { seed, ...settings });
  const wanted = Math.ceil((steps * BATCH) / USES_OF_CROP);
  const crops = await cutCrops(run, survey, features, { masks }, { wanted, memory, seed });
  const counts = await run.job.run(countCropValues, crops.labels);
  const trained = [...counts.subarray(0, classes.length + 1)];
  const lost = classes.filter((_, index) => trained[index + 1] === 0);
  if (lost.length > 0) {
    run.warn(
      `The model cannot learn ${lost.join(', ')}: its images were skipped, or it vanishes at this \`size\`.`,
    );
  }
  const model: Segmenter = {
    ...features,
    ...(await fitNetworks(run, crops, shapesOf(features, classes.length), {
      steps,
      seed,
      hasLuma: hasLuma(features),
      isInvariant: features.isInvariant,
    })),
    classes,
    threshold: THRESHOLD,
    palette: masks.palette,
    instances: masks.instances,
  };
  await addOffsets(run, model, survey, { masks, classes }, { trained, seed });
  return { learned: model, chosen: { steps } };
}

export async function trainSegmenter(
  whole: Run,
  inputs: Inputs,
  settings: Settings,
  options: TrainingOptions,
): Promise<Trained<Segmenter>> {
  const { examples, masks } = await readAnnotatedExamples(whole, inputs, settings.seed, options);
  return trainAndValidate(whole, examples, options, {
    ...annotatedStrata,
    learn: (run, some) => learn(run, some, { masks, classes: options.classes }, settings),
    classesOf: ({ classes }) => classes,
    test: (run, model, some, classes) => testSegmenter(run, model, some, { masks, classes }),
  });
}

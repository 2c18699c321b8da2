// What each task learns from its examples.

import { checkPresent } from '../classify/classes.js';
import { dealAnnotated } from '../classify/folds.js';
import { learnImageClassifier } from '../classify/images.js';
import { learnRegionClassifier } from '../classify/region-training.js';
import { planRegions } from '../classify/regions.js';
import type { Labelling } from '../classify/sites.js';
import { chooseThreshold, costliestImage, type Verdicts } from '../classify/verdicts.js';
import { learnClouds } from '../cloud/train.js';
import { learnEncoder } from '../hyperfeatures/learn.js';
import { planFront } from '../hyperfeatures/plan.js';
import { type Example, nameOf } from '../images/example.js';
import { sharing } from '../runtime/shared.js';
import type { Training } from '../training.js';
import { type Tested, testImages } from './evaluate.js';
import { classesOf, type Localiser, type Predictor } from './schema.js';

/** What is to be learned. The examples are in random order, and the settings hold no 'auto' sizes. */
export interface Lesson {
  task: Predictor['task'];
  examples: Example[];
  labelling: Labelling;
}

export const testModel = (
  training: Training,
  stage: string,
  model: Predictor,
  examples: Example[],
  classes = classesOf(model),
) =>
  sharing(model, (shared) =>
    testImages(training, stage, { model, shared }, examples, {
      classes,
      palette: training.palette,
    }),
  );

/** Sets the threshold from models like this one, each on the images that it did not learn from. */
async function withThreshold(
  training: Training,
  model: Localiser,
  trials: [Localiser, Example[]][],
) {
  const tested: Tested[] = [];
  for (const [index, [trial, examples]] of trials.entries()) {
    tested.push(
      ...(await testModel(training, `choosing the threshold, part ${index + 1}`, trial, examples)),
    );
  }
  const verdicts = tested.map((one) => one.verdicts as Verdicts);
  const { falseAlarmsPerImage } = training.settings;
  const threshold = chooseThreshold(verdicts, falseAlarmsPerImage);
  const costly = costliestImage(verdicts, falseAlarmsPerImage);
  if (costly) {
    const [recall, without] = [costly.recall, costly.without].map((share) =>
      Math.round(100 * share),
    );
    training.warn(
      `The false alarms in ${nameOf(tested[costly.index].example, costly.index)} alone lower the recall from ${without}% to ${recall}%. ` +
        'If it has objects that are not marked, mark them and train again.',
    );
  }
  return { ...model, detector: { ...model.detector, threshold } };
}

const encoderFor = (training: Training, examples: Example[]) =>
  learnEncoder(training, { list: () => examples, isRepeatable: true });

const commonParts = ({ palette, byOverlap = false }: Labelling) => ({
  palette,
  detector: { threshold: 0, byOverlap },
});

async function learnRegions(
  training: Training,
  { examples, labelling }: Lesson,
): Promise<Localiser> {
  const { region, regionStride } = training.settings;
  const encoder = await encoderFor(training, examples);
  const regions = planRegions(encoder, Number(region), Number(regionStride));
  const { classifier, foldScorers, folds } = await learnRegionClassifier(training, examples, {
    encoder,
    regions,
    labelling,
  });
  const model: Localiser = {
    task: 'regions',
    encoder,
    regions,
    classifier,
    ...commonParts(labelling),
  };
  const trials = foldScorers.map((scorer, fold): [Localiser, Example[]] => [
    { ...model, classifier: { ...classifier, scorer, byDepth: [] } },
    examples.filter((_, index) => folds[index] === fold),
  ]);
  return withThreshold(training, model, trials);
}

async function learnCloud(training: Training, { examples, labelling }: Lesson): Promise<Localiser> {
  const isHeld = dealAnnotated(training, examples).map((fold) => fold === 0);
  const { cloud, trial } = await learnClouds(
    training,
    examples,
    planFront(training.settings),
    labelling,
    isHeld,
  );
  const model: Localiser = { task: 'cloud', cloud, ...commonParts(labelling) };
  const held = examples.filter((_, index) => isHeld[index]);
  return withThreshold(training, model, [[{ ...model, cloud: trial }, held]]);
}

export async function learnPredictor(training: Training, lesson: Lesson): Promise<Predictor> {
  const { task, examples, labelling } = lesson;
  if (task === 'classify') {
    const encoder = await encoderFor(training, examples);
    return { task, encoder, classifier: await learnImageClassifier(training, examples, encoder) };
  }
  const model = await (task === 'cloud' ? learnCloud : learnRegions)(training, lesson);
  checkPresent(labelling.classes, classesOf(model));
  return model;
}

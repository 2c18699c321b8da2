// What each task learns from its examples.

import { checkPresent } from '../../datasets/classes.js';
import { learnEncoder } from '../../features/training/learn.js';
import { type Example, isAnnotated, nameOf } from '../../images/example.js';
import type { Training } from '../../images/run.js';
import { dealAnnotated, FOLDS, type GroupedExample } from '../../learn/folds.js';
import type { HeldOut } from '../../learn/svm/held-out.js';
import { classesOf, type Localiser, type Predictor } from '../../model/schema.js';
import { sharing } from '../../runtime/shared.js';
import {
  type DetectionFigures,
  detectionFigures,
  type Tested,
  testImages,
} from '../../scoring/evaluation.js';
import { chooseThreshold, costliestImage, type Matches } from '../../scoring/matching.js';
import type { Labelling } from '../../scoring/sites.js';
import { learnImageClassifier } from '../classify/train.js';
import { learnClouds } from '../cloud/train.js';
import { learnRegionClassifier } from '../regions/mining.js';
import { planRegions } from '../regions/regions.js';

/** What is to be learned. The examples are in random order, and the settings hold no 'auto' sizes. */
export interface Lesson {
  task: Predictor['task'];
  examples: GroupedExample[];
  labelling: Labelling;
}

/** A model, and how it did in training's own validation, if any image could be held out. */
export interface Validated {
  model: Predictor;
  heldOut?: HeldOut;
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
      masks: training.masks,
    }),
  );

function warnOfMisses(
  training: Training,
  { objects, objectRecall, objectsByClass }: DetectionFigures,
) {
  const cure = 'Check the annotations, add images, or allow more `falseAlarmsPerImage`.';
  const missed = Object.keys(objectsByClass).filter(
    (label) => objectsByClass[label].objectRecall === 0,
  );
  if (objectRecall === 0) {
    training.warn(
      `The model finds nothing in held-out images: it missed all ${objects} objects. ${cure}`,
    );
  } else if (missed.length > 0) {
    training.warn(`The model finds no held-out object of the class ${missed.join(', ')}. ${cure}`);
  }
}

/** Sets the threshold from models like this one, each on the images that it did not learn from. */
async function withThreshold(
  training: Training,
  model: Localiser,
  trials: [Localiser, Example[]][],
): Promise<Validated> {
  const tested: Tested[] = [];
  for (const [index, [trial, examples]] of trials.entries()) {
    tested.push(
      ...(await testModel(training, `choosing the threshold, part ${index + 1}`, trial, examples)),
    );
  }
  const verdicts = tested.map((one) => one.verdicts as Matches);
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
  const figures = detectionFigures(
    tested.map((one) => ({ ...one, threshold })),
    classesOf(model),
  );
  warnOfMisses(training, figures);
  const { objects, objectRecall, falseAlarmsPerImage: alarms } = figures;
  return {
    model: { ...model, detector: { ...model.detector, threshold } },
    heldOut:
      tested.length > 0
        ? { images: tested.length, objects, objectRecall, falseAlarmsPerImage: alarms }
        : undefined,
  };
}

const encoderFor = (training: Training, examples: Example[]) =>
  learnEncoder(training, { list: () => examples, isRepeatable: true });

const commonParts = ({ masks, byOverlap = false }: Labelling) => ({
  palette: masks?.palette,
  instances: masks?.instances,
  detector: { threshold: 0, byOverlap },
});

async function learnRegions(
  training: Training,
  { examples, labelling }: Lesson,
): Promise<Validated> {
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

async function learnCloud(training: Training, { examples, labelling }: Lesson): Promise<Validated> {
  const folds = dealAnnotated(training, examples);
  // One fold is held out, and it must have objects to find.
  const heldFold = folds.reduce(
    (least, fold, index) => (isAnnotated(examples[index]) ? Math.min(least, fold) : least),
    FOLDS,
  );
  const isHeld = folds.map((fold) => fold === heldFold);
  const { cloud, trial } = await learnClouds(training, examples, labelling, isHeld);
  const model: Localiser = { task: 'cloud', cloud, ...commonParts(labelling) };
  const held = examples.filter((_, index) => isHeld[index]);
  const validated = await withThreshold(training, model, [[{ ...model, cloud: trial }, held]]);
  const untested = cloud.classes.filter((_, at) => trial.classifiers[at] === cloud.classifiers[at]);
  if (untested.length === 0) return validated;
  training.warn(
    `Too few images hold ${untested.join(', ')} for any to be held out. ` +
      'The threshold was chosen on images that were learned from, and may be too bold.',
  );
  return { model: validated.model };
}

export async function learnPredictor(training: Training, lesson: Lesson): Promise<Validated> {
  const { task, examples, labelling } = lesson;
  if (task === 'classify') {
    const encoder = await encoderFor(training, examples);
    const { classifier, heldOut } = await learnImageClassifier(training, examples, encoder);
    return { model: { task, encoder, classifier }, heldOut };
  }
  const validated = await (task === 'cloud' ? learnCloud : learnRegions)(training, lesson);
  checkPresent(labelling.classes, classesOf(validated.model));
  return validated;
}

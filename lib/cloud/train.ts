// Trains a latent classifier for each class, on the patches of annotated images.

import { readTruth } from '../annotations/truth.js';
import { BACKGROUND, calibrate } from '../classify/calibration.js';
import { type Labelling, labelSites } from '../classify/sites.js';
import { HyperfeaturesError } from '../errors.js';
import type { Example } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import { decodeImage, type Preparation, scaleToOriginal, workingImage } from '../images/working.js';
import { zeros } from '../maths/matrix.js';
import { sharedMatrix } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import { type Descriptor, describe } from '../stages/descriptor.js';
import { framesOf } from '../stages/nodes.js';
import type { Training } from '../training.js';
import {
  type CloudClassifier,
  learnCloudClassifier,
  type Split,
  scoreScenes,
} from './classifier.js';
import { chooseShape } from './selection.js';

export interface CloudModel {
  preparation: Preparation;
  descriptor: Descriptor;
  classes: string[];
  classifiers: CloudClassifier[];
  /** Each class's logit is its regression times its scale, plus its offset. */
  scales: Float32Array;
  offsets: Float32Array;
}

type Front = Pick<CloudModel, 'preparation' | 'descriptor'>;

const describeScenes = defineImageTask(
  import.meta.url,
  'scenes',
  async (context, subject, settings: Front & { labelling: Labelling; limits: ImageLimits }) => {
    const { preparation, descriptor, labelling, limits } = settings;
    const decoded = await decodeImage(subject.image, preparation, limits);
    const truth = await readTruth(subject, decoded.original, labelling.palette, limits);
    const image = workingImage(context, decoded);
    const { grids, values } = describe(context, descriptor, image, sharedMatrix);
    const labelled = labelSites(framesOf(grids, scaleToOriginal(image)), truth, labelling);
    return { scene: { size: decoded.working, nodes: values }, ...labelled };
  },
);

type LabelledScene = Awaited<ReturnType<typeof loadScenes>>[number];

async function loadScenes(
  training: Training,
  examples: Example[],
  front: Front,
  labelling: Labelling,
) {
  const { sampleImages, memory } = training.settings;
  const scenes = [];
  let bytes = 0;
  for await (const { value } of training.mapImages('describing', describeScenes, examples, {
    ...front,
    labelling,
  })) {
    bytes += value.scene.nodes.data.byteLength;
    if (scenes.push(value) === sampleImages || bytes > memory * 2 ** 20) break;
  }
  if (scenes.length === 0) throw training.noImages('train on');
  if (scenes.length + training.skipped.length < examples.length) {
    training.warn(
      `Only ${scenes.length} of the ${examples.length} images were used: see sampleImages and memory.`,
    );
  }
  return scenes;
}

function splitBy(label: string, { scene, sites, labels }: LabelledScene): Split {
  const side = (isPositive: boolean) =>
    Int32Array.from(sites.filter((_, index) => (labels[index] === label) === isPositive));
  return { scene, positives: side(true), negatives: side(false) };
}

/** A regression on 0 and 1 becomes a score around the SVM's ±1, which calibration starts from. */
const STRETCH = 4;

const calibrateScenes = defineTask(
  import.meta.url,
  'calibrate',
  (
    _,
    {
      classes,
      scenes,
      scores,
    }: { classes: string[]; scenes: LabelledScene[]; scores: Float32Array[][] },
  ) => {
    const labels = Int32Array.from(
      scenes.flatMap((scene) =>
        scene.labels.map((label) => (label === undefined ? BACKGROUND : classes.indexOf(label))),
      ),
    );
    const values = scenes.flatMap(({ sites }, index) =>
      sites.flatMap((site) => scores.map((ofClass) => STRETCH * (ofClass[index][site] - 0.5))),
    );
    const matrix = {
      ...zeros(0, classes.length),
      rows: labels.length,
      data: Float32Array.from(values),
    };
    const { scales, offsets } = calibrate(matrix, labels, { hasBackground: true, balance: false });
    return {
      scales: Float32Array.from(scales, (scale) => STRETCH * scale),
      offsets: Float32Array.from(
        offsets,
        (offset, index) => offset - 0.5 * STRETCH * scales[index],
      ),
    };
  },
);

/** `examples` are in random order. */
export async function learnClouds(
  training: Training,
  examples: Example[],
  front: Front,
  labelling: Labelling,
): Promise<CloudModel> {
  const { job, settings } = training;
  const { descriptor } = front;
  const scenes = await loadScenes(training, examples, front, labelling);
  const found = new Set(scenes.flatMap(({ labels }) => labels));
  const classes = [...found].filter((label) => label !== undefined).sort();
  if (found.size < 2) {
    const cause = classes.length > 0 ? `the label ${classes[0]}` : 'no label';
    throw new HyperfeaturesError(
      'INVALID_LABELS',
      `A classifier needs two classes, and every patch has ${cause}`,
    );
  }

  const classifiers: CloudClassifier[] = [];
  const scores: Float32Array[][] = [];
  for (const label of classes) {
    const splits = scenes.map((scene) => splitBy(label, scene));
    const report = () => training.progress('learning classes', classifiers.length, classes.length);
    report();
    const shape = await chooseShape(job, splits, descriptor, settings, report);
    const classifier = await learnCloudClassifier(job, splits, descriptor, shape, settings);
    classifiers.push(classifier);
    scores.push(
      await scoreScenes(
        job,
        scenes.map(({ scene }) => scene),
        descriptor,
        classifier,
      ),
    );
  }
  return {
    ...front,
    classes,
    classifiers,
    ...(await job.run(calibrateScenes, { classes, scenes, scores })),
  };
}

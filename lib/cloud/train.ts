// Trains a latent classifier for each class, on the patches of annotated images.

import { readTruth } from '../annotations/truth.js';
import { type Labelling, labelSites, type SiteLabels } from '../classify/sites.js';
import { HyperfeaturesError } from '../errors.js';
import type { Example } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import { decodeImage, type Preparation, scaleToOriginal, workingImage } from '../images/working.js';
import { sharedMatrix } from '../runtime/shared.js';
import { type Descriptor, describe } from '../stages/descriptor.js';
import { framesOf } from '../stages/nodes.js';
import type { Training } from '../training.js';
import {
  type CloudClassifier,
  checkCloudSettings,
  examplesOf,
  learnCloudClassifier,
} from './classifier.js';
import type { Scene, Split } from './scenes.js';
import { validate } from './validation.js';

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

type LabelledScene = SiteLabels & { scene: Scene };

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

async function loadScenes(
  training: Training,
  examples: Example[],
  front: Front,
  labelling: Labelling,
) {
  const { sampleImages, memory } = training.settings;
  const scenes: LabelledScene[] = [];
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

/** `examples` are in random order. */
export async function learnClouds(
  training: Training,
  examples: Example[],
  front: Front,
  labelling: Labelling,
): Promise<CloudModel> {
  const { job, settings } = training;
  const { descriptor } = front;
  checkCloudSettings(settings);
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
  const scales = new Float32Array(classes.length);
  const offsets = new Float32Array(classes.length);
  for (const [index, label] of classes.entries()) {
    const report = () => training.progress('learning classes', classifiers.length, classes.length);
    report();
    const splits = scenes.map((scene) => splitBy(label, scene));
    const { geometry, scale, offset } = await validate(job, splits, descriptor, settings, report);
    classifiers.push(
      await learnCloudClassifier(job, examplesOf(splits, settings), geometry, settings),
    );
    scales[index] = scale;
    offsets[index] = offset;
    report();
  }
  return { ...front, classes, classifiers, scales, offsets };
}

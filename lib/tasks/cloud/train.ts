// Trains a latent classifier for each class, on the patches of annotated images.

import { sum } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { checkClasses } from '../../datasets/classes.js';
import { type Descriptor, describe, lengthOf } from '../../features/descriptors/descriptor.js';
import { framesOf } from '../../features/nodes.js';
import { planFront } from '../../features/plan.js';
import { isLarge, keepCrops } from '../../features/training/crops.js';
import { measureIntensity } from '../../features/training/intensity.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Training } from '../../images/run.js';
import {
  decodeImage,
  type Preparation,
  scaleToOriginal,
  workingImage,
} from '../../images/working.js';
import { sharedMatrix } from '../../runtime/shared.js';
import { type Labelling, labelSites, type SiteLabels } from '../../scoring/sites.js';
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

type Preprocessing = Pick<CloudModel, 'preparation' | 'descriptor'>;

/** `example` is the index of its image. A large image gives several scenes. */
type LabelledScene = SiteLabels & { scene: Scene; example: number };

interface Describing extends Preprocessing {
  labelling: Labelling;
  limits: ImageLimits;
  /** Each image's share of the memory. */
  pixels: number;
  seed: number;
}

const describeScenes = defineImageOperation(
  import.meta.url,
  'scenes',
  async (context, subject, settings: Describing, { warn }) => {
    const { preparation, descriptor, labelling, limits, pixels, seed } = settings;
    const decoded = await decodeImage(subject.image, preparation, limits);
    const truth = await readGroundTruth(subject, decoded.original, labelling.masks, limits);
    const image = workingImage(context, decoded, warn);
    const scale = scaleToOriginal(image);
    const random = new Random(seedFor(seed, 'crops', subject.index));
    const parts = isLarge(image.size)
      ? keepCrops(image, { patch: preparation.patch, pixels, objects: truth.objects(), random })
      : [{ ...image, left: 0, top: 0 }];
    return parts.map(({ left, top, ...part }): LabelledScene => {
      const { grids, values } = describe(context, descriptor, part, sharedMatrix);
      const frames = framesOf(grids, scale);
      for (let at = 0; at < frames.data.length; at += frames.cols) {
        frames.data[at] += left * scale.x;
        frames.data[at + 1] += top * scale.y;
      }
      const scene = { size: part.size, nodes: values };
      return { scene, example: subject.index, ...labelSites(frames, truth, labelling) };
    });
  },
);

async function loadScenes(
  training: Training,
  examples: Example[],
  front: Preprocessing,
  labelling: Labelling,
) {
  const { sampleImages, memory, seed } = training.settings;
  const { descriptor } = front;
  // A pyramid has about twice the patches of its finest layer, and targets get crops of their own.
  const bytesOfAPixel = (3 * 4 * lengthOf(descriptor)) / descriptor.stride ** 2;
  const pixels = (memory * 2 ** 20) / (bytesOfAPixel * Math.min(examples.length, sampleImages));
  const describing = { ...front, labelling, pixels, seed };
  const scenes: LabelledScene[] = [];
  let [images, bytes] = [0, 0];
  for await (const { value } of training.mapImages(
    'describing',
    describeScenes,
    examples,
    describing,
  )) {
    scenes.push(...value);
    bytes += sum(value.map(({ scene }) => scene.nodes.data.byteLength));
    if (++images === sampleImages || bytes > memory * 2 ** 20) break;
  }
  if (images === 0) throw training.noImages('train on');
  if (images + training.skipped.length < examples.length) {
    training.warn(
      `Only ${images} of the ${examples.length} images were used: see \`sampleImages\` and \`memory\`.`,
    );
  }
  return scenes;
}

function splitBy(label: string, { scene, sites, labels }: LabelledScene): Split {
  const side = (isPositive: boolean) =>
    Int32Array.from(sites.filter((_, index) => (labels[index] === label) === isPositive));
  return { scene, positives: side(true), negatives: side(false) };
}

/** `examples` are in random order. `trial` is the same model, learned without those that are held. */
export async function learnClouds(
  training: Training,
  examples: Example[],
  labelling: Labelling,
  isHeld: boolean[],
): Promise<{ cloud: CloudModel; trial: CloudModel }> {
  const { job, settings } = training;
  checkCloudSettings(settings);
  const { preparation } = planFront(settings);
  const front = planFront(settings, await measureIntensity(training, examples, preparation));
  const { descriptor } = front;
  const scenes = await loadScenes(training, examples, front, labelling);
  const found = new Set(scenes.flatMap(({ labels }) => labels));
  const classes = [...found].filter((label) => label !== undefined).sort();
  checkClasses(found, 'patch');

  const origins = scenes.map(({ example }) => examples[example]);
  const classifiers: CloudClassifier[] = [];
  const trials: CloudClassifier[] = [];
  const scales = new Float32Array(classes.length);
  const offsets = new Float32Array(classes.length);
  for (const [index, label] of classes.entries()) {
    const report = () => training.progress('learning classes', classifiers.length, classes.length);
    report();
    const splits = scenes.map((scene) => splitBy(label, scene));
    const { geometry, scale, offset } = await validate(
      job,
      { splits, origins },
      descriptor,
      settings,
      report,
    );
    const learn = (some: Split[]) =>
      learnCloudClassifier(job, examplesOf(some, settings), geometry, settings);
    const kept = splits.filter((_, scene) => !isHeld[scenes[scene].example]);
    const hasBothSides =
      kept.some((one) => one.positives.length > 0) && kept.some((one) => one.negatives.length > 0);
    classifiers.push(await learn(splits));
    trials.push(hasBothSides ? await learn(kept) : classifiers[index]);
    scales[index] = scale;
    offsets[index] = offset;
    report();
  }
  const cloud = { ...front, classes, classifiers, scales, offsets };
  return { cloud, trial: { ...cloud, classifiers: trials } };
}

// Trains a latent classifier for each class, on the patches of annotated images.

import { FLOATS_PER_MEGABYTE } from '../../base/matrix.js';
import type { ValuesOf } from '../../base/settings.js';
import type { GroupedExample } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import { type Descriptor, describe, lengthOf } from '../../features/descriptors/descriptor.js';
import { framesOf } from '../../features/nodes.js';
import type { Input } from '../../features/plan.js';
import type { ImageSettings } from '../../features/settings.js';
import { defineLoader } from '../../features/training/loader.js';
import { learnInput } from '../../features/training/survey.js';
import type { Example } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { holdOut } from '../../learn/folds.js';
import { checkClasses } from '../../learn/labels.js';
import { sharedMatrix } from '../../runtime/shared.js';
import { type Labelling, labelSites, type SiteLabels } from '../../scoring/sites.js';
import type { DETECTIONS } from '../shared/localiser.js';
import { defineSiteTester } from '../shared/localiser-testing.js';
import {
  annotatedUnits,
  type Candidate,
  localiserOf,
  readAnnotatedSet,
  trainLocaliser,
} from '../shared/localiser-training.js';
import type { Trained, TrainingOptions } from '../task.js';
import {
  type CloudClassifier,
  checkCloudSettings,
  learnCloudClassifier,
  trainingClouds,
} from './classifier.js';
import { type CloudLocaliser, patchScorer } from './predict.js';
import { hasBothSides, type Scene, type Split } from './scenes.js';
import type { CloudSettings } from './settings.js';
import { validate } from './validation.js';

type Settings = CloudSettings & ImageSettings;

/** `example` is the index of its image. A large image gives several scenes. */
type LabelledScene = SiteLabels & { scene: Scene; example: number };

const describeScenes = defineLoader(import.meta.url, 'describing', {
  needsGroundTruth: true,
  keep(
    context,
    { left, top, ...crop },
    { index, scale, groundTruth },
    { descriptor, labelling }: { descriptor: Descriptor; labelling: Labelling },
  ): LabelledScene {
    const { grids, values } = describe(context, descriptor, crop, sharedMatrix);
    const frames = framesOf(grids, scale);
    for (let at = 0; at < frames.data.length; at += frames.cols) {
      frames.data[at] += left * scale.x;
      frames.data[at + 1] += top * scale.y;
    }
    return {
      scene: { size: crop.size, nodes: values },
      example: index,
      ...labelSites(frames, groundTruth, labelling),
    };
  },
  bytesOf: ({ scene }) => scene.nodes.data.byteLength,
});

async function loadScenes(
  run: Run,
  { sampleImages, memory, seed }: Settings,
  examples: Example[],
  { preparation, descriptor, labelling }: Input & { labelling: Labelling },
) {
  const budget = { images: sampleImages, bytes: 4 * memory * FLOATS_PER_MEGABYTE };
  // A pyramid has about twice the patches of its finest layer, and the crops around objects add
  // about as many as that layer again. A float takes 4 bytes.
  const bytesOfAPixel = (3 * 4 * lengthOf(descriptor)) / descriptor.stride ** 2;
  const pixels = budget.bytes / (bytesOfAPixel * Math.min(examples.length, sampleImages));
  const loading = { preparation, masks: labelling.masks, pixels, seed, budget };
  const { kept, images } = await describeScenes(run, examples, loading, { descriptor, labelling });
  if (images + run.skipped.length < examples.length) {
    run.warn(
      `Only ${images} of the ${examples.length} images were used: see \`sampleImages\` and \`memory\`.`,
    );
  }
  return kept;
}

function splitBy(label: string, { scene, sites, labels }: LabelledScene): Split {
  const side = (isPositive: boolean) =>
    Int32Array.from(sites.filter((_, index) => (labels[index] === label) === isPositive));
  return { scene, positives: side(true), negatives: side(false) };
}

/** Each class costs a whole training, so the threshold comes from a single held-out fold. */
async function fitClouds(
  run: Run,
  settings: Settings,
  examples: GroupedExample[],
  labelling: Labelling,
): Promise<Candidate<CloudLocaliser>> {
  const isHeld = holdOut(run.warn, annotatedUnits(examples));
  const input = await learnInput(run, settings, examples);
  const scenes = await loadScenes(run, settings, examples, { ...input, labelling });
  const found = new Set(scenes.flatMap(({ labels }) => labels));
  const classes = [...found].filter((label) => label !== undefined).sort();
  checkClasses(found, 'patch');

  const origins = scenes.map(({ example }) => ({ ...examples[example], index: example }));
  const classifiers: CloudClassifier[] = [];
  const trials: CloudClassifier[] = [];
  const [scales, offsets] = [new Float32Array(classes.length), new Float32Array(classes.length)];
  for (const [index, label] of classes.entries()) {
    let fits = 0;
    const report = () => run.progress(`learning class ${index + 1} of ${classes.length}`, fits++);
    report();
    const splits = scenes.map((scene) => splitBy(label, scene));
    const { geometry, scale, offset } = await validate(
      run.job,
      { splits, origins },
      input.descriptor,
      settings,
      report,
    );
    const learn = (some: Split[]) =>
      learnCloudClassifier(run.job, trainingClouds(some, settings), geometry, settings);
    const kept = splits.filter((_, scene) => !isHeld[scenes[scene].example]);
    classifiers.push(await learn(splits));
    trials.push(hasBothSides(kept) ? await learn(kept) : classifiers[index]);
    scales[index] = scale;
    offsets[index] = offset;
    report();
  }
  const model = {
    cloud: { ...input, classes, classifiers, scales, offsets },
    ...localiserOf(labelling),
  };
  const trial = { ...model, cloud: { ...model.cloud, classifiers: trials } };
  return {
    model,
    trials: [{ model: trial, examples: examples.filter((_, index) => isHeld[index]) }],
    untested: classes.filter((_, index) => trials[index] === classifiers[index]),
  };
}

export const tester = defineSiteTester(import.meta.url, patchScorer);

export async function trainClouds(
  whole: Run,
  inputs: Inputs,
  given: Settings & ValuesOf<typeof DETECTIONS>,
  options: TrainingOptions,
): Promise<Trained<CloudLocaliser>> {
  checkCloudSettings(given);
  const set = await readAnnotatedSet(whole, inputs, given, options);
  const chosen = { size: set.geometry.size, labelBy: set.geometry.labelBy };
  const settings = { ...given, ...chosen };
  const trained = await trainLocaliser(
    whole,
    set,
    { ...options, ...settings },
    tester,
    (run, examples) => fitClouds(run, settings, examples, set.labelling),
  );
  return { ...trained, chosen };
}

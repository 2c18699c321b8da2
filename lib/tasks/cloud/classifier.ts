// One class's latent classifier, and how it is trained (section 5 of the cloud features paper).

import { invalid } from '../../base/errors.js';
import { seedFor } from '../../base/random.js';
import type { Descriptor } from '../../features/descriptors/descriptor.js';
import { ownArchitecture } from '../../features/neighbour-graph.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import { type Basis, type Regression, regress } from './basis.js';
import { assignAll, latentKMeans, latentMeans } from './latent-kmeans.js';
import { fitRegression } from './regression.js';
import {
  type CloudGeometry,
  type CloudShape,
  cloudsIn,
  countOf,
  type Members,
  membersOf,
  type Split,
  thinned,
} from './scenes.js';
import type { CloudSettings } from './settings.js';

export type CloudClassifier = CloudShape & Basis & Regression;

/** The training sample's size: anchors and weights gain little from more clouds than this. */
const CLOUDS_PER_ANCHOR = 25;
/** A sample of this size is cheap, so none is thinned below it. */
const MIN_CLOUDS = 8000;

/** A joint regression's memory grows with the square of its anchors, and its time with the cube. */
const MAX_JOINT_ANCHORS = 4096;

export function checkCloudSettings(settings: CloudSettings): void {
  const { regression, models, configurations, architecture } = settings;
  const hasParts = architecture !== 1 || ownArchitecture(settings) !== undefined;
  const maxModels = Math.floor(MAX_JOINT_ANCHORS / (hasParts ? 2 * configurations : 2));
  if (regression === 'joint' && models > maxModels) {
    throw invalid('models', `at most ${maxModels}, or else the regression 'mixture'`, models);
  }
}

const sampleFor = (splits: Split[], anchors: number, seed: number) =>
  thinned(splits, Math.max(CLOUDS_PER_ANCHOR * anchors, MIN_CLOUDS), seed);

/** As many of the labelled clouds as a classifier can use. */
export const trainingClouds = (splits: Split[], { models, configurations, seed }: CloudSettings) =>
  sampleFor(splits, 2 * models * configurations, seedFor(seed, 'examples'));

export async function learnCloudClassifier(
  job: Job,
  examples: Split[],
  geometry: CloudGeometry,
  settings: CloudSettings,
): Promise<CloudClassifier> {
  const { objective, regression, configurations, iterations, seed } = settings;
  const options = { geometry, objective, configurations, iterations, seed };
  const models = Math.min(settings.models, countOf(examples, 'positives'));
  const sample = sampleFor(examples, models * configurations, seedFor(seed, 'anchors'));

  // L-KMEANS(K, M) over the positive clouds finds the class's configurations...
  const positives = membersOf(sample, 'positives');
  const { anchors: positive } = await latentKMeans(job, positives, models, options);
  // ...and L-KMEANS(1, M) over the negative clouds of each model finds what is mistaken for them.
  const negatives = await assignAll(job, positive, membersOf(sample, 'negatives'), options);
  const { anchors: negative } = await latentMeans(job, negatives, positive, options);

  const basis = { regression, objective, positive, negative };
  const fitted = await fitRegression(job, examples, basis, geometry, settings);
  return { architecture: geometry.architecture, radius: geometry.radius, ...basis, ...fitted };
}

const scoreScene = defineOperation(
  import.meta.url,
  'score',
  (context, input: Members & { classifier: Shared<CloudClassifier>; descriptor: Descriptor }) => {
    const classifier = unpack(input.classifier);
    const clouds = cloudsIn(input.scene, { ...classifier, descriptor: input.descriptor });
    return regress(context, clouds, classifier, input.roots);
  },
);

/** The scores of some roots, scene by scene. */
export const scoreMembers = (
  job: Job,
  members: Members[],
  descriptor: Descriptor,
  given: CloudClassifier,
) =>
  sharing(given, (classifier) =>
    job.all(
      scoreScene,
      members.map((one) => ({ ...one, classifier, descriptor })),
    ),
  );

// One class's latent classifier, and how it is trained (section 5 of the cloud features paper).

import { type Matrix, mean, range, sum } from '../maths/matrix.js';
import { Random, seedFor } from '../maths/random.js';
import type { Job } from '../runtime/job.js';
import { type Shared, sharing, unpack } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import type { Settings } from '../settings.js';
import type { Descriptor } from '../stages/descriptor.js';
import { assignAll, latentKMeans, latentMeans } from './latent-kmeans.js';
import { type Basis, fitRegression, meanDistance, regress } from './regression.js';
import { type CloudShape, cloudsIn, type Members, type Scene } from './scenes.js';

export interface CloudClassifier extends CloudShape, Basis {
  /** W of eq. 4: a row for each regression, with the constant last. */
  weights: Matrix;
}

/** A scene, and which of its nodes are of one class and which are not. Void nodes are neither. */
export interface Split {
  scene: Scene;
  positives: Int32Array;
  negatives: Int32Array;
}

/** Anchors are means of many clouds, and gain nothing from more than this. */
const MOST_CLOUDS = 40_000;

/** At most about `most` of the roots, from all their scenes alike. Empty scenes are left out. */
function thinned(members: Members[], most: number, seed: number): Members[] {
  const share = most / sum(members.map(({ roots }) => roots.length));
  const random = new Random(seed);
  return members
    .map(({ scene, roots }) => ({ scene, roots: roots.filter(() => random.next() < share) }))
    .filter(({ roots }) => roots.length > 0);
}

/** The scenes that the Gaussians' width is measured on. */
const WIDTH_SCENES = 12;

export async function learnCloudClassifier(
  job: Job,
  splits: Split[],
  descriptor: Descriptor,
  shape: CloudShape,
  settings: Settings,
): Promise<CloudClassifier> {
  const { objective, regression, configurations, iterations, seed } = settings;
  const geometry = { ...shape, descriptor };
  const options = { geometry, objective, configurations, iterations, seed };
  const [positives, negatives] = (['positives', 'negatives'] as const).map((side) =>
    thinned(
      splits.map((split) => ({ scene: split.scene, roots: split[side] })),
      MOST_CLOUDS,
      seedFor(seed, side),
    ),
  );

  // L-KMEANS(K, M) over the positive clouds finds the class's configurations...
  const models = Math.min(settings.models, sum(positives.map(({ roots }) => roots.length)));
  const positive = (await latentKMeans(job, positives, models, options)).anchors;
  // ...and L-KMEANS(1, M) over the negative clouds of each model finds what is mistaken for them.
  const assigned = await assignAll(job, positive, negatives, options);
  const negative = (await latentMeans(job, assigned, positive, options)).anchors;

  const unscaled: Basis = { regression, objective, positive, negative, width: 1 };
  const distances = await sharing(unscaled, (basis) =>
    job.all(
      meanDistance,
      [positives, negatives]
        .flatMap((side) => side.slice(0, WIDTH_SCENES / 2))
        .map((one) => ({ ...one, basis, geometry })),
    ),
  );
  const basis = { ...unscaled, width: settings.basisWidth * (mean(distances) || 1) };
  const images = splits.map(({ scene, positives, negatives }) => ({
    scene,
    roots: Int32Array.from([...positives, ...negatives]),
    targets: Float32Array.from(range(positives.length + negatives.length), (index) =>
      index < positives.length ? 1 : 0,
    ),
  }));
  return {
    ...shape,
    ...basis,
    weights: await fitRegression(job, images, basis, geometry, settings.ridge),
  };
}

const scoreScene = defineTask(
  import.meta.url,
  'score',
  (
    context,
    input: { scene: Scene; classifier: Shared<CloudClassifier>; descriptor: Descriptor },
  ) => {
    const classifier = unpack(input.classifier);
    const clouds = cloudsIn(input.scene, { ...classifier, descriptor: input.descriptor });
    return regress(context, clouds, classifier, classifier.weights);
  },
);

/** Every node's score, scene by scene. */
export const scoreScenes = (
  job: Job,
  scenes: Scene[],
  descriptor: Descriptor,
  given: CloudClassifier,
) =>
  sharing(given, (classifier) =>
    job.all(
      scoreScene,
      scenes.map((scene) => ({ scene, classifier, descriptor })),
    ),
  );

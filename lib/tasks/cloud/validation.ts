// Tries small classifiers on a held-out part of the training images. That chooses a class's
// architecture and radius, and shows how far scores can be trusted on new images.

import type { GroupedExample } from '../../datasets/groups.js';
import { type Descriptor, patchOf } from '../../features/descriptors/descriptor.js';
import {
  ARCS,
  type Architecture,
  inAnyDirection,
  ownArchitecture,
} from '../../features/neighbour-graph.js';
import { calibrate } from '../../learn/calibration.js';
import { holdOut } from '../../learn/folds.js';
import { BACKGROUND } from '../../learn/labels.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { rank, rankingFigures } from '../../scoring/metrics.js';
import { learnCloudClassifier, scoreMembers, trainingClouds } from './classifier.js';
import { type CloudGeometry, hasBothSides, rootsOf, type Split } from './scenes.js';
import type { CloudSettings } from './settings.js';

/** The radii that are tried, in patch sides, with the default first. The paper tries 0.5 to 3. */
const RADII = [2, 1, 3, 4];

/** Trials only have to rank the shapes, so they learn less. */
const TRIAL = { models: 32, iterations: 1 };

/** The richest comes first. */
function architecturesFor(settings: CloudSettings): Architecture[] {
  const own = ownArchitecture(settings);
  if (own) return [own];
  return settings.architecture === 'auto' ? ARCS.toReversed() : [ARCS[settings.architecture - 1]];
}

/** The example that a scene is from, and its index. */
type Origin = GroupedExample & { index: number };

/** Which scenes are held out. An image's crops stay on one side, as its copies and its group do. */
function heldScenes(splits: Split[], origins: Origin[]): boolean[] {
  const withClass = new Set(
    origins.filter((_, at) => splits[at].positives.length > 0).map(({ index }) => index),
  );
  const units = origins.map(({ index, copyOf = `image ${index}`, group = copyOf }) => {
    const shows = withClass.has(index) ? 'the class' : undefined;
    return { stratum: shows, shows, group, copyOf };
  });
  // No warning here: the split for the threshold has already warned of too few groups.
  return holdOut(() => {}, units);
}

/**
 * Calibration starts from SVM-like scores, so a regression on 0 and 1 is centred and scaled by
 * this.
 */
const STRETCH = 4;

/** Each scene's scores are those of its `positives` positives, and then of its negatives. */
interface Trial {
  scores: Float32Array[];
  positives: number[];
}

function flatten({ scores, positives }: Trial) {
  const labels = scores.flatMap((own, scene) =>
    Array.from(own, (_, at) => (at < positives[scene] ? 0 : BACKGROUND)),
  );
  return {
    data: Float32Array.from(scores.flatMap((own) => [...own])),
    labels: Int32Array.from(labels),
  };
}

const averagePrecision = defineOperation(
  import.meta.url,
  'average precision',
  (_, trial: Trial) => {
    const { data, labels } = flatten(trial);
    const ranking = rank(data, (row) => labels[row] !== BACKGROUND);
    return rankingFigures(ranking, new Float32Array(data.length).fill(1))?.averagePrecision ?? 0;
  },
);

/** Platt's method: the logit is the score times the scale, plus the offset. */
const fitLogit = defineOperation(import.meta.url, 'fit logit', (_, trial: Trial) => {
  const { data, labels } = flatten(trial);
  const scores = { data: data.map((score) => STRETCH * (score - 0.5)), rows: data.length, cols: 1 };
  const { scales, offsets } = calibrate(scores, labels, { hasBackground: true, balance: false });
  return { scale: STRETCH * scales[0], offset: offsets[0] - (STRETCH * scales[0]) / 2 };
});

/**
 * Chooses the radius first, with the richest architecture, and then the architecture. If no images
 * can be held out, it takes the richest and the default radius, and calibrates on the training
 * images. `origins` holds the example that each scene is from.
 */
export async function validate(
  job: Job,
  { splits, origins }: { splits: Split[]; origins: Origin[] },
  descriptor: Descriptor,
  settings: CloudSettings,
  onTrial: () => void,
) {
  // The final classifier's own examples, so that trials see the same balance of the two sides.
  const examples = trainingClouds(splits, settings);
  const isHeld = heldScenes(splits, origins);
  const parts = [examples.filter((_, at) => !isHeld[at]), splits.filter((_, at) => isHeld[at])];
  const canHoldOut = parts.every(hasBothSides);
  const [kept, held] = canHoldOut ? parts : [examples, splits];

  const smaller = { ...settings, ...TRIAL, models: Math.min(settings.models, TRIAL.models) };
  const positives = held.map((split) => split.positives.length);
  const members = held.map((split) => ({ scene: split.scene, roots: rootsOf(split) }));
  async function attempt(geometry: CloudGeometry) {
    const classifier = await learnCloudClassifier(job, kept, geometry, smaller);
    const trial = { scores: await scoreMembers(job, members, descriptor, classifier), positives };
    onTrial();
    return { geometry, trial, precision: await job.run(averagePrecision, trial) };
  }

  const [architecture, ...simpler] = architecturesFor(settings).map((one) =>
    descriptor.isInvariant ? inAnyDirection(one) : one,
  );
  const [radius, ...otherRadii] =
    settings.radius === 'auto'
      ? RADII.map((patches) => patches * patchOf(descriptor))
      : [settings.radius];
  let best = await attempt({ descriptor, architecture, radius });
  const changes = [
    ...(architecture.length > 0 ? otherRadii.map((other) => ({ radius: other })) : []),
    ...simpler.map((other) => ({ architecture: other })),
  ];
  for (const change of canHoldOut ? changes : []) {
    const next = await attempt({ ...best.geometry, ...change });
    if (next.precision > best.precision) best = next;
  }
  return { geometry: best.geometry, ...(await job.run(fitLogit, best.trial)) };
}

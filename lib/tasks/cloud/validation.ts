// Tries small classifiers on a held-out part of the training images. That chooses a class's
// architecture and radius, and shows how far scores can be trusted on new images.

import { type Descriptor, patchOf } from '../../features/descriptors/descriptor.js';
import { ARCS, type Architecture, ownArchitecture } from '../../features/neighbour-graph.js';
import type { Settings } from '../../features/settings.js';
import { BACKGROUND, calibrate } from '../../learn/calibration.js';
import type { GroupedExample } from '../../learn/folds.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { rank, rankingFigures } from '../../scoring/metrics.js';
import { examplesOf, learnCloudClassifier, scoreMembers } from './classifier.js';
import { type CloudGeometry, countOf, rootsOf, SIDES, type Split } from './scenes.js';

/** The radii that are tried, in patches. The paper goes from a half to three. */
const RADII = [2, 1, 3, 4];

/** Trials only have to rank the shapes, so they learn less. */
const TRIAL = { models: 32, iterations: 1 };

/** The richest comes first. */
function architecturesFor(settings: Settings): Architecture[] {
  const own = ownArchitecture(settings);
  if (own) return [own];
  return settings.architecture === 'auto' ? ARCS.toReversed() : [ARCS[settings.architecture - 1]];
}

/** Scenes, and the group or image that each is from. */
interface Sourced {
  splits: Split[];
  sources: unknown[];
}

/** The scenes that are held out: of every third source that has the class, and of the others too. */
function holdOut({ splits, sources }: Sourced): boolean[] {
  const withClass = new Set(sources.filter((_, scene) => splits[scene].positives.length > 0));
  const seen = [0, 0];
  const held = new Set(
    [...new Set(sources)].filter((source) => seen[Number(withClass.has(source))]++ % 3 === 1),
  );
  return sources.map((source) => held.has(source));
}

const hasBothSides = (splits: Split[]) => SIDES.every((side) => countOf(splits, side) > 0);

/** A regression on 0 and 1 becomes a score around the SVM's ±1, which calibration starts from. */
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
 * First the radius is chosen, with the richest architecture, and then the architecture. Where no
 * images can be held out, it is the richest and a middling radius, calibrated on its own images.
 * `origins` holds the example that each scene is from.
 */
export async function validate(
  job: Job,
  { splits, origins }: { splits: Split[]; origins: GroupedExample[] },
  descriptor: Descriptor,
  settings: Settings,
  onTrial: () => void,
) {
  // The final classifier's own examples, so that trials see the same balance of the two sides.
  const examples = examplesOf(splits, settings);
  // By group or else by image, so that an image's crops and copies stay on one side.
  const images = origins.map((origin) => origin.copyOf ?? origin);
  const parts = [origins.map((origin) => origin.group ?? origin), images]
    .map((some) => holdOut({ splits, sources: some }))
    .map((isHeld) => [
      examples.filter((_, at) => !isHeld[at]),
      splits.filter((_, at) => isHeld[at]),
    ])
    .find((both) => both.every(hasBothSides));
  const [kept, held] = parts ?? [examples, splits];

  const smaller = { ...settings, ...TRIAL, models: Math.min(settings.models, TRIAL.models) };
  const positives = held.map((split) => split.positives.length);
  const members = held.map((split) => ({ scene: split.scene, roots: rootsOf(split) }));
  async function attempt(geometry: CloudGeometry) {
    const classifier = await learnCloudClassifier(job, kept, geometry, smaller);
    const trial = { scores: await scoreMembers(job, members, descriptor, classifier), positives };
    onTrial();
    return { geometry, trial, precision: await job.run(averagePrecision, trial) };
  }

  const [architecture, ...simpler] = architecturesFor(settings);
  const [radius, ...otherRadii] =
    settings.radius === 'auto'
      ? RADII.map((patches) => patches * patchOf(descriptor))
      : [settings.radius];
  let best = await attempt({ descriptor, architecture, radius });
  const changes = [
    ...(architecture.length > 0 ? otherRadii.map((other) => ({ radius: other })) : []),
    ...simpler.map((other) => ({ architecture: other })),
  ];
  for (const change of parts ? changes : []) {
    const next = await attempt({ ...best.geometry, ...change });
    if (next.precision > best.precision) best = next;
  }
  return { geometry: best.geometry, ...(await job.run(fitLogit, best.trial)) };
}

// Chooses a class's architecture and radius on a validation part of the training images.

import { rank, rankingFigures } from '../classify/metrics.js';
import type { Job } from '../runtime/job.js';
import { defineTask } from '../runtime/task.js';
import type { Settings } from '../settings.js';
import type { Descriptor } from '../stages/descriptor.js';
import { patchOf } from '../stages/descriptor.js';
import { learnCloudClassifier, type Split, scoreScenes } from './classifier.js';
import { ARCS, type Architecture, eachOf, freeParts } from './graph.js';
import type { CloudShape } from './scenes.js';

/** The radii that are tried, in patches. The paper goes from a half to three. */
const RADII = [1, 2, 3, 4];

function architecturesFor(settings: Settings): Architecture[] {
  if (settings.freeParts > 0) return [freeParts(settings.freeParts)];
  if (settings.partitions.length > 0) return [eachOf(settings.partitions)];
  return settings.architecture === 'auto' ? ARCS.toReversed() : [ARCS[settings.architecture - 1]];
}

/** Every third image that has the class, and every third that has not, is held out. */
function hold(splits: Split[]) {
  const sides = [true, false].map((has) =>
    splits.filter(({ positives }) => positives.length > 0 === has),
  );
  const part = (isHeld: boolean) =>
    sides.flatMap((side) => side.filter((_, index) => (index % 3 === 1) === isHeld));
  return { kept: part(false), held: part(true) };
}

const averagePrecision = defineTask(
  import.meta.url,
  'average precision',
  (_, { scores, held }: { scores: Float32Array[]; held: Split[] }) => {
    const [positive, negative] = (['positives', 'negatives'] as const).map((side) =>
      held.flatMap((split, index) => Array.from(split[side], (node) => scores[index][node])),
    );
    const all = Float32Array.from([...positive, ...negative]);
    const ranking = rank(all, (row) => row < positive.length);
    return rankingFigures(ranking, new Float32Array(all.length).fill(1))?.averagePrecision ?? 0;
  },
);

/** First the radius is chosen, with the richest architecture, and then the architecture. */
export async function chooseShape(
  job: Job,
  splits: Split[],
  descriptor: Descriptor,
  settings: Settings,
  onTrial: () => void,
): Promise<CloudShape> {
  const architectures = architecturesFor(settings);
  const hasParts = architectures[0].length > 0;
  const radii =
    settings.radius === 'auto'
      ? RADII.map((patches) => patches * patchOf(descriptor))
      : [settings.radius];
  const { kept, held } = hold(splits);
  const isPossible = [kept, held].every((part) =>
    (['positives', 'negatives'] as const).every((side) =>
      part.some((split) => split[side].length > 0),
    ),
  );
  let best = {
    shape: { architecture: architectures[0], radius: radii[radii.length >> 1] },
    precision: -1,
  };
  if (!isPossible || !hasParts || radii.length * architectures.length === 1) return best.shape;

  async function attempt(shape: CloudShape): Promise<void> {
    const classifier = await learnCloudClassifier(job, kept, descriptor, shape, settings);
    const scores = await scoreScenes(
      job,
      held.map(({ scene }) => scene),
      descriptor,
      classifier,
    );
    const precision = await job.run(averagePrecision, { scores, held });
    if (precision > best.precision) best = { shape, precision };
    onTrial();
  }
  for (const radius of radii) await attempt({ architecture: architectures[0], radius });
  for (const architecture of architectures.slice(1)) await attempt({ ...best.shape, architecture });
  return best.shape;
}

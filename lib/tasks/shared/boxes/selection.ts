// Decides by cross-validation whether fitted boxes serve a set better than connected components do.

import { meanOfKnown, sum } from '../../../base/matrix.js';
import { seedFor } from '../../../base/random.js';
import { isVoid } from '../../../datasets/annotations/labels.js';
import type { Run } from '../../../images/run.js';
import { defineOperation } from '../../../runtime/operation.js';
import { type Shared, sharing, unpack } from '../../../runtime/shared.js';
import { boxApsOf, type RankedBox, rankBoxes } from '../../../scoring/box-ap.js';
import type { Peak } from '../../../scoring/detections.js';
import {
  atThreshold,
  detectionFigures,
  type Matches,
  matchPeaks,
  type SiteTruth,
} from '../../../scoring/matching.js';
import { chooseThreshold } from '../../../scoring/threshold.js';
import { type BoxModel, fitBoxes } from './fitting.js';
import { type AnnotatedScene, learnBoxModel } from './training.js';

/** How all of an image's detections fared, whatever their scores. */
export interface Outcome {
  matches: Matches;
  boxes: RankedBox[];
}

export const outcomeOf = (peaks: Peak[], truth: SiteTruth): Outcome => ({
  matches: matchPeaks(peaks, truth),
  boxes: rankBoxes(peaks, truth.objects, () => false),
});

const tryBoxes = defineOperation(
  import.meta.url,
  'try',
  (context, { model, scene, truth }: AnnotatedScene & { model: Shared<BoxModel> }) =>
    outcomeOf(fitBoxes(context, unpack(model), scene), truth),
);

/** The recall and the box AP, at the threshold for a rate of false alarms. */
function meritsOf(outcomes: Outcome[], classes: string[], rate: number) {
  const matches = outcomes.map((one) => one.matches);
  const threshold = chooseThreshold(matches, rate);
  const { objectRecall, objectsByClass } = detectionFigures(
    matches.map((image) => atThreshold(image, threshold)),
    classes,
  );
  const boxes = outcomes.flatMap((one) => one.boxes).filter(({ score }) => score >= threshold);
  const aps = boxApsOf(boxes, objectsByClass, classes);
  return { recall: objectRecall ?? 0, ap: meanOfKnown(aps) ?? 0 };
}

/** With fewer objects in either half, the networks learn little and the comparison is noise. */
const MIN_OBJECTS = 50;

/**
 * `halves` share no group of images, and their outcomes are those of connected components. Gives a
 * model only if it raises the box AP without lowering the recall, and then each image with its new
 * outcome.
 */
export async function selectBoxModel<Image extends Outcome & AnnotatedScene>(
  run: Run,
  halves: Image[][],
  { seed, falseAlarmsPerImage: rate }: { seed: number; falseAlarmsPerImage: number },
): Promise<{ model: BoxModel; images: Image[] } | undefined> {
  const objectsIn = (half: Image[]) =>
    sum(half.map(({ truth }) => truth.objects.filter(({ label }) => !isVoid(label)).length));
  if (halves.some((half) => objectsIn(half) < MIN_OBJECTS)) return undefined;
  const images: Image[] = [];
  for (const [index, held] of halves.entries()) {
    run.progress('fitting boxes', index, halves.length + 1);
    const trial = await learnBoxModel(run.job, halves[1 - index], seedFor(seed, 'boxes', index));
    const outcomes = await sharing(trial, (model) =>
      run.job.all(
        tryBoxes,
        held.map(({ scene, truth }) => ({ model, scene, truth })),
      ),
    );
    for (const [at, image] of held.entries()) images.push({ ...image, ...outcomes[at] });
  }
  const { classes } = images[0].scene;
  const [plain, fitted] = [halves.flat(), images].map((all) => meritsOf(all, classes, rate));
  if (fitted.ap <= plain.ap || fitted.recall < plain.recall) return undefined;
  run.progress('fitting boxes', halves.length, halves.length + 1);
  return { model: await learnBoxModel(run.job, images, seedFor(seed, 'boxes')), images };
}

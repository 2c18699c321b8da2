// Learns to fit boxes, from score maps of images that their classifier did not see.

import type { Convolution } from '../../../backend/backend.js';
import {
  addColumnSums,
  clamp,
  type Matrix,
  mean,
  range,
  rowOf,
  zeros,
} from '../../../base/matrix.js';
import { Random, seedFor } from '../../../base/random.js';
import { isVoid } from '../../../datasets/annotations/labels.js';
import { scaleToOriginal } from '../../../images/working.js';
import { absorbScale } from '../../../learn/network/parameters.js';
import { fitPerceptron } from '../../../learn/network/perceptron.js';
import type { Job } from '../../../runtime/job.js';
import { defineOperation, move } from '../../../runtime/operation.js';
import { stackRows } from '../../../runtime/shared.js';
import { closestTo, iouOf, MIN_IOU, overlapFinder } from '../../../scoring/boxes.js';
import type { SiteTruth } from '../../../scoring/matching.js';
import { BoxDescriber, FEATURES, MIRRORED, type Scene } from './features.js';
import {
  type BoxModel,
  describeAll,
  moved,
  OUTPUTS,
  offsetsBetween,
  propose,
  refine,
  shapesFor,
} from './fitting.js';

export interface AnnotatedScene {
  scene: Scene;
  truth: SiteTruth;
}

const ANCHORS = 3;

/** The geometric mean sizes of the smallest, the middle and the largest third of each class. */
function anchorsOf(images: AnnotatedScene[]): BoxModel['anchors'] {
  return images[0].scene.classes.map((name) => {
    const sizes = images.flatMap(({ scene, truth }) => {
      const { x, y } = scaleToOriginal(scene);
      return truth.objects
        .filter(({ label }) => label === name)
        .map(({ xmin, ymin, xmax, ymax }) => [
          Math.log((xmax - xmin) / x),
          Math.log((ymax - ymin) / y),
        ]);
    });
    sizes.sort((a, b) => a[0] + a[1] - b[0] - b[1]);
    const parts = Map.groupBy(sizes, (_, at) => Math.floor((ANCHORS * at) / sizes.length));
    return Array.from(parts.values(), (part): [number, number] => {
      const typical = (axis: number) =>
        Math.round(Math.exp(mean(part.map((size) => size[axis])))) || 1;
      return [typical(0), typical(1)];
    });
  });
}

/** Beside the proposals, each object gives this many random boxes, whose offsets have these deviations. */
const JITTER = { forRegressor: 16, forScorer: 4, deviations: [0.2, 0.2, 0.4, 0.4] };

/** The most boxes that a network learns from, which take about 100 MB. */
const MAX_BOXES = 60_000;

/** A box learns its offsets to an object only if their IoU is at least this. */
const MIN_GUIDING_IOU = 0.3;

/** The score that a box should get rises from 0 to 1 over this range of IoUs, around {@link MIN_IOU}. */
const SOFTNESS = 0.4;

interface Sampling extends AnnotatedScene, Pick<BoxModel, 'anchors'> {
  /** If present, the boxes are those that the scorer will meet. */
  regressor?: Convolution[];
  maxBoxes: number;
  seed: number;
}

/** A row of targets has a box's class, its IoU, and its four offsets. */
const TARGETS = 6;

const sampleBoxes = defineOperation(import.meta.url, 'sample', (context, input: Sampling) => {
  const { scene, anchors, regressor, maxBoxes } = input;
  const { objects, isVoidSite } = input.truth;
  const random = new Random(input.seed);
  const jittered = objects.flatMap(({ label, xmin, ymin, xmax, ymax }) => {
    const box = { xmin, ymin, xmax, ymax, label: scene.classes.indexOf(label), node: -1 };
    return range(isVoid(label) ? 0 : JITTER[regressor ? 'forScorer' : 'forRegressor']).map(() =>
      moved(
        box,
        JITTER.deviations.map((deviation) => deviation * random.normal()),
        scene.original,
      ),
    );
  });
  const all = [...propose(scene, anchors).filter(({ node }) => !isVoidSite[node]), ...jittered];
  const chosen = Array.from(random.choose(maxBoxes, all.length), (at) => all[at]);
  const describer = new BoxDescriber(scene);
  const boxes = regressor ? refine(context, regressor, describer, chosen) : chosen;

  const overlapping = overlapFinder(objects);
  const targets = zeros(boxes.length, TARGETS);
  for (const [at, box] of boxes.entries()) {
    const own = overlapping(box).filter(({ label }) => label === scene.classes[box.label]);
    const object = closestTo(box, own);
    const fit = object ? [iouOf(box, object), ...offsetsBetween(box, object)] : [];
    rowOf(targets, at).set([box.label, ...fit]);
  }
  const rows = describeAll(describer, boxes, zeros(boxes.length, FEATURES));
  move(rows.data);
  return { rows, targets };
});

/** A larger error in an offset pulls no harder. */
const HUBER_WIDTH = 0.5;

/** The cross-entropy of the score, and Huber's loss of the offsets. Only the box's own class learns. */
function toGradient(outputs: Float32Array, target: Float32Array, isMirrored: boolean): void {
  const [first, iou] = [OUTPUTS * target[0], target[1]];
  const own = outputs.slice(first, first + OUTPUTS);
  outputs.fill(0);
  outputs[first] = 1 / (1 + Math.exp(-own[0])) - clamp(0.5 + (iou - MIN_IOU) / SOFTNESS, 0, 1);
  for (let at = 1; at < OUTPUTS && iou >= MIN_GUIDING_IOU; at++) {
    const wanted = isMirrored && at === 1 ? -target[at + 1] : target[at + 1];
    outputs[first + at] = clamp((own[at] - wanted) / HUBER_WIDTH, -1, 1);
  }
}

/** A step for every 24 boxes, which is some twenty epochs, within this range. */
const STEPS = { boxesEach: 24, min: 100, max: 500 };

/** The decay is strong, because all the boxes come from a few hundred objects. */
const SCHEDULE = { peakRate: 0.03, weightDecay: 0.3 };

const fitNetwork = defineOperation(
  import.meta.url,
  'fit',
  (context, input: { rows: Matrix; targets: Matrix; classes: number; seed: number }) => {
    const { rows, targets, classes, seed } = input;
    const sums = new Float64Array(FEATURES);
    addColumnSums(rows, sums);
    const centre = Float32Array.from(
      sums,
      (total, at) => (total + sums[MIRRORED[at]]) / (2 * rows.rows),
    );
    function draw(row: Float32Array, random: Random) {
      const [index, isMirrored] = [random.below(rows.rows), random.next() < 0.5];
      const own = rowOf(rows, index);
      for (let at = 0; at < FEATURES; at++)
        row[at] = own[isMirrored ? MIRRORED[at] : at] - centre[at];
      return (outputs: Float32Array) => toGradient(outputs, rowOf(targets, index), isMirrored);
    }
    const steps = clamp(Math.round(rows.rows / STEPS.boxesEach), STEPS.min, STEPS.max);
    const network = fitPerceptron(context, shapesFor(classes), draw, { ...SCHEDULE, steps, seed });
    absorbScale(network[0], centre);
    return network;
  },
);

export async function learnBoxModel(
  job: Job,
  images: AnnotatedScene[],
  seed: number,
): Promise<BoxModel> {
  const anchors = anchorsOf(images);
  const maxBoxes = Math.ceil(MAX_BOXES / images.length);
  async function learn(stage: string, regressor?: Convolution[]) {
    const samples = await job.all(
      sampleBoxes,
      images.map(({ scene, truth }, index) => ({
        scene,
        truth,
        anchors,
        regressor,
        maxBoxes,
        seed: seedFor(seed, stage, index),
      })),
    );
    const rows = await stackRows(samples.map((sample) => sample.rows));
    const targets = await stackRows(samples.map((sample) => sample.targets));
    return job.run(fitNetwork, {
      rows,
      targets,
      classes: anchors.length,
      seed: seedFor(seed, stage),
    });
  }
  const regressor = await learn('regressor');
  return { anchors, regressor, scorer: await learn('scorer', regressor) };
}

// Crops show rare classes far more often than images do, so the networks' log-odds need an offset for
// each class. It is chosen on whole training images.

import { argMax, clamp, type Matrix, range, rowOf, sum } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Run } from '../../images/run.js';
import { defineStripOperation } from '../../images/strips.js';
import { defineOperation } from '../../runtime/operation.js';
import { type Shared, sharing } from '../../runtime/shared.js';
import { countValues, drawPixels, type PixelLabelling, readLabels } from './labels.js';
import type { Segmenter } from './model.js';
import { stripSteps } from './predict.js';
import { joinProbes, type ScoredPixels } from './scores.js';
import type { Survey } from './survey.js';

/** How much is scored. The probes are shared among the images, and then among each one's labels. */
const SAMPLE = { images: 200, pixels: 3e7, probes: 2e5 };

/** Some pixels of one image. Each stands for `weights[label]` others. */
interface Probed {
  scores: Matrix;
  labels: Uint8Array;
  weights: Float64Array;
}

const probeImages = defineStripOperation<
  PixelLabelling & { model: Shared<Segmenter>; quota: number; seed: number; limits: ImageLimits },
  Omit<Probed, 'scores'> & { probes: Int32Array },
  ScoredPixels,
  Probed
>(import.meta.url, 'probe', {
  ...stripSteps,
  async plan({ original }, sample, settings) {
    const map = await readLabels(sample, settings, original);
    const counts = countValues(map);
    const quota = Math.ceil(settings.quota / counts.filter((count) => count > 0).length);
    const random = new Random(seedFor(settings.seed, 'probes', sample.index));
    const probes = drawPixels(map, (_, count) => Math.min(count, quota), random);
    const labels = Uint8Array.from(probes, (pixel) => map[pixel]);
    return { probes, labels, weights: counts.map((count) => Math.max(count / quota, 1)) };
  },
  join: (_context, strips, _image, { plan: { labels, weights } }) => ({
    scores: joinProbes(strips),
    labels,
    weights,
  }),
});

function forEachProbe(
  images: Probed[],
  visit: (scores: Float32Array, label: number, weight: number) => void,
): void {
  for (const { scores, labels, weights } of images) {
    for (const [probe, label] of labels.entries())
      visit(rowOf(scores, probe), label, weights[label]);
  }
}

/** The offsets that are tried, from the highest down. */
const OFFSETS = range(49).map((step) => 4 - step / 4);

/** The IoU that an offset must gain for each unit of its size. So of equal ones, the smallest wins. */
const TIE_BREAK = 1e-3;

/** For each class, the offset that gives it the highest IoU while the others keep theirs. */
function offsetsForIou(images: Probed[], classes: number): number[] {
  // For each class, the pixels that it wins with each offset and no lower one: wrongly, and rightly.
  const won = range(classes).map(() => [0, 1].map(() => new Float64Array(OFFSETS.length)));
  const truths = new Float64Array(classes);
  forEachProbe(images, (scores, label, weight) => {
    if (label === VOID_PIXEL) return;
    if (label > 0) truths[label - 1] += weight;
    const best = argMax(scores);
    const second = scores.reduce(
      (most, score, k) => (k === best ? most : Math.max(most, score)),
      0,
    );
    for (const [k, score] of scores.entries()) {
      const shortfall = (k === best ? second : Math.max(scores[best], 0)) - score;
      const step = Math.ceil((OFFSETS[0] - shortfall) / (OFFSETS[0] - OFFSETS[1])) - 1;
      if (step >= 0) won[k][Number(label === k + 1)][Math.min(step, OFFSETS.length - 1)] += weight;
    }
  });
  return won.map(([wrongly, rightly], k) => {
    const ious = OFFSETS.map(
      (offset, step) =>
        sum(rightly.subarray(step)) / (truths[k] + sum(wrongly.subarray(step)) || 1) -
        TIE_BREAK * Math.abs(offset),
    );
    return OFFSETS[argMax(ious)];
  });
}

/**
 * Strokes favour clear pixels, which makes the networks too sure of the others. So the correction for
 * the priors is multiplied by `gain`, up to a limit at which rare classes still survive it.
 */
const PRIOR_OFFSET = { gain: 2.5, max: 2 };

/**
 * Strokes do not show how common each class is. So the share that it wins of all pixels stands for its
 * prior, and replaces the share that it had in training (Saerens et al., 2002).
 */
function offsetsForPriors(images: Probed[], trained: number[]): number[] {
  const shares = trained.map(() => 1);
  forEachProbe(images, (scores, _, weight) => {
    const best = argMax(scores);
    shares[scores[best] > 0 ? best + 1 : 0] += weight;
  });
  const changes = shares.map((share, label) => Math.log(share / (trained[label] + 1)));
  const reference = trained[0] > 0 ? changes[0] : Math.max(...changes.slice(1));
  const { gain, max } = PRIOR_OFFSET;
  return changes.slice(1).map((change) => clamp(gain * (change - reference), -max, max));
}

const chooseOffsets = defineOperation(
  import.meta.url,
  'offsets',
  (_, { images, isSparse, trained }: { images: Probed[]; isSparse: boolean; trained: number[] }) =>
    isSparse ? offsetsForPriors(images, trained) : offsetsForIou(images, trained.length - 1),
);

/** The first images, and then any that has a class which those lack. */
function sampleOf(images: Survey['images']) {
  const seen = new Set<string>();
  let pixels = 0;
  return images.flatMap(({ example, size, thicknesses }, index) => {
    const isEarly = index < SAMPLE.images && pixels < SAMPLE.pixels;
    if (!isEarly && seen.isSupersetOf(thicknesses)) return [];
    pixels += size.width * size.height;
    for (const label of thicknesses.keys()) seen.add(label);
    return example;
  });
}

/** Adds the offsets to the model's last bias. `trained` counts each label's pixels in the crops. */
export async function addOffsets(
  run: Run,
  model: Segmenter,
  { images, isSparse }: Survey,
  labelling: PixelLabelling,
  { trained, seed }: { trained: number[]; seed: number },
): Promise<void> {
  const examples = sampleOf(images);
  const quota = SAMPLE.probes / examples.length;
  const probed = await sharing(model, (shared) =>
    Array.fromAsync(
      run.mapImages('balancing the classes', probeImages, examples, {
        ...labelling,
        model: shared,
        quota,
        seed,
      }),
      ({ value }) => value,
    ),
  );
  if (probed.length === 0) throw run.noImages('train on');
  const offsets = await run.job.run(chooseOffsets, {
    images: probed,
    isSparse,
    trained,
  });
  const { bias } = model.context[model.context.length - 1];
  bias.set(bias.map((value, label) => value + offsets[label]));
}

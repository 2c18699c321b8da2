// Segments images whose ground truth is known.

import { Random } from '../../base/random.js';
import { counted } from '../../base/wording.js';
import { readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Sample } from '../../images/operations.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { defineStripOperation } from '../../images/strips.js';
import type { WorkingImage } from '../../images/working.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import { compare, referenceOf, voidTester } from '../../scoring/comparison.js';
import { matchDetections } from '../../scoring/matching.js';
import { classesOfTest, type TestedSites } from '../shared/annotated-set.js';
import { countValues, drawPixels, type PixelLabelling } from './labels.js';
import type { Segmenter } from './model.js';
import { segmentationOf, stripSteps } from './predict.js';
import { joinStrips, type ScoredPixels } from './scores.js';
import { withoutUnmarked } from './survey.js';

/** How many labelled pixels of each image the ranking figures see. IoU and Dice count them all. */
const PROBES = 1024;

/** The side of the square that a report shows around a pixel. */
const FRAME = 32;

/** How far a box may be off, in pixels, and still show where its object is. */
const TOLERANCE = 16;

type Testing = PixelLabelling & { model: Shared<Segmenter>; limits: ImageLimits };

async function planTest({ original }: WorkingImage, sample: Sample, settings: Testing) {
  const truth = await readGroundTruth(sample, original, settings.masks, settings.limits);
  const own = unpack(settings.model).classes;
  const { classes, unknown } = classesOfTest(truth, own, settings.classes);
  const reference = referenceOf(sample, truth, classes, original);
  const map = reference.labels as Uint8Array;
  const unlabelled = countValues(map)[VOID_PIXEL];
  const share = Math.min(PROBES / (map.length - unlabelled), 1);
  const quotaOf = (value: number, count: number) => (value === VOID_PIXEL ? 0 : share * count);
  const probes = drawPixels(map, quotaOf, new Random(sample.index));

  return {
    probes,
    reference,
    labels: Array.from(probes, (pixel): string | undefined => classes[map[pixel] - 1]),
    isSampled: share < 1,
    unlabelled,
    unknown,
  };
}

const testImages = defineStripOperation<
  Testing,
  Awaited<ReturnType<typeof planTest>>,
  ScoredPixels,
  Omit<TestedSites, 'example'> & { size: Size; unlabelled: number }
>(import.meta.url, 'test', {
  ...stripSteps,
  plan: planTest,
  join(_context, strips, { original: size }, { model, plan }) {
    const { probes, reference, labels, isSampled, unknown, unlabelled } = plan;
    const { classes, threshold } = unpack(model);
    const pixels = joinStrips(strips, size);
    const { labelMap, detections } = segmentationOf(pixels, size, classes, threshold);
    const isOnVoid = voidTester(reference);
    const truth = { objects: reference.objects, size, side: TOLERANCE, byOverlap: false };
    const frames = Array.from(probes, (pixel) => [
      (pixel % size.width) + 0.5,
      Math.floor(pixel / size.width) + 0.5,
      FRAME,
      0,
    ]);
    return {
      scores: pixels.probed,
      byDepth: [],
      labels,
      unknown,
      size,
      unlabelled,
      sites: {
        unit: 'pixels',
        frames: { data: Float32Array.from(frames.flat()), rows: probes.length, cols: 4 },
        isSampled,
        matches: matchDetections(detections, truth, ({ box }) => isOnVoid(box)),
        ...compare(reference, detections, () => labelMap),
      },
    };
  },
});

export async function testSegmenter(
  run: Run,
  model: Segmenter,
  examples: Example[],
  labelling: PixelLabelling,
): Promise<TestedSites[]> {
  const tested = await sharing(model, (shared) =>
    Array.fromAsync(
      run.mapImages('scoring', testImages, examples, { ...labelling, model: shared }),
      ({ example, value }) => ({ ...value, example }),
    ),
  );
  const kept = withoutUnmarked(tested);
  if (kept.length < tested.length) {
    const images = counted(tested.length - kept.length, 'image');
    run.warn(`Left out ${images} with no annotation, since the others are mostly void.`);
  }
  return kept;
}

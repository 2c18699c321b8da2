// Scores images whose ground truth is known.

import { HyperfeaturesError } from '../../base/errors.js';
import { argMax, asRow, range } from '../../base/matrix.js';
import { counted } from '../../base/wording.js';
import { type GroundTruth, readGroundTruth } from '../../datasets/annotations/ground-truth.js';
import { labelMapOf, VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import { isReserved } from '../../datasets/annotations/labels.js';
import type { MaskScheme } from '../../datasets/annotations/mask.js';
import { annotatedExamples, maskSchemeFor } from '../../datasets/examples.js';
import type { Inputs } from '../../datasets/inputs.js';
import { type Example, isAnnotated, nameOf } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Run } from '../../images/run.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import {
  type Evaluated,
  evaluationOf,
  type Tested,
  type TestSet,
} from '../../scoring/evaluation.js';
import {
  ANOMALY,
  addPixelCounts,
  countPixels,
  GOOD,
  inspectionFigures,
  type PixelCounts,
} from '../../scoring/inspection.js';
import { pixelsOf, resampleMap } from '../../scoring/maps.js';
import { type Maps, mapsIn, maskOf } from '../../scoring/mask.js';
import { overlapOf, type PixelOverlap, pixelFigures } from '../../scoring/pixels.js';
import type { TaskOptions } from '../task.js';
import { isNormal } from './examples.js';
import { THRESHOLD } from './maps.js';
import type { AnomalyModel } from './model.js';
import { type Inspection, scoreScene } from './predict.js';
import { decodeScene } from './scene.js';

interface Testing {
  model: Shared<AnomalyModel>;
  threshold: number;
  masks: MaskScheme;
  /** Whether any image has a mask or boxes. */
  countsPixels: boolean;
  limits: ImageLimits;
}

/** The pixels' scores and their verdicts, against a ground truth in which every class is an anomaly. */
function comparePixels(inspection: Inspection, truth: GroundTruth) {
  const spansAt = (y: number) =>
    truth.spansAt(y).map((span) => (isReserved(span.label) ? span : { ...span, label: ANOMALY }));
  const labels = labelMapOf({ ...truth, spansAt }, [ANOMALY], inspection);
  const counts: PixelCounts = new Map();
  let start = 0;
  for (const line of resampleMap(inspection.maps[ANOMALY], pixelsOf(inspection))) {
    countPixels(counts, line, (x) =>
      labels[start + x] === VOID_PIXEL ? undefined : labels[start + x] > 0,
    );
    start += line.length;
  }
  const mask = maskOf(mapsIn([ANOMALY], inspection) as Maps);
  return { counts, overlap: overlapOf(labels, mask, [ANOMALY]) };
}

/** The square that a report outlines is this share of the image's short side. */
const SHOWN_SHARE = 1 / 6;

function worstSquareOf({ maps, width, height }: Inspection): [number, number, number] {
  const { data, cols, x, y, stepX, stepY } = maps[ANOMALY];
  const peak = argMax(data);
  return [
    x + (peak % cols) * stepX,
    y + Math.floor(peak / cols) * stepY,
    SHOWN_SHARE * Math.min(width, height),
  ];
}

const testImages = defineImageOperation(
  import.meta.url,
  'test',
  async (context, sample, settings: Testing, { warn }) => {
    const { threshold, masks, countsPixels, limits } = settings;
    const model = unpack(settings.model);
    const call = { sample, warn };
    const { size, scene } = await decodeScene(context, call, model.preparation, limits);
    const groundTruth = await readGroundTruth(sample, size, masks, limits);
    const { inspection, levels } = scoreScene(context, model, scene(), call, threshold);
    const pixels = countsPixels ? comparePixels(inspection, groundTruth) : undefined;
    const isMarked = Boolean(pixels?.overlap.get(ANOMALY)?.truth);
    return {
      levels,
      score: inspection.score,
      isRejected: inspection.isAnomalous,
      worst: worstSquareOf(inspection),
      pixels,
      isMarked,
    };
  },
);

/** An image without a label is judged by its mask or boxes, if the set has any. */
function checkLabelled(examples: Example[], isAnyAnnotated: boolean): void {
  const index = examples.findIndex(({ label }) => label === undefined);
  if (index < 0 || isAnyAnnotated) return;
  throw new HyperfeaturesError(
    'INVALID_LABELS',
    `${nameOf(examples[index], index)} has no label. Give the folder above: it must hold one named ${GOOD}, and any defective images in others beside that`,
  );
}

export async function evaluateAnomalies(
  run: Run,
  learned: AnomalyModel,
  inputs: Inputs,
  options: TaskOptions,
): Promise<Evaluated> {
  const { threshold = THRESHOLD } = options;
  const examples = await run.job.abortable(annotatedExamples(inputs, options));
  const countsPixels = examples.some(isAnnotated);
  checkLabelled(examples, countsPixels);
  const masks = await maskSchemeFor(run, examples, options);

  const tested: Tested[] = [];
  const verdicts: NonNullable<TestSet['inspection']>['verdicts'] = [];
  const pixels: PixelCounts = new Map();
  const overlaps: PixelOverlap[] = [];
  let unmarked = 0;
  // The two classes' scores are such that the likelier one is the verdict.
  const rowOf = (score: number) => asRow(Float32Array.of(threshold - score, score - threshold));
  await sharing(learned, async (model) => {
    for await (const { example, value } of run.mapImages('scoring', testImages, examples, {
      model,
      threshold,
      masks,
      countsPixels,
    })) {
      const { score, isRejected, worst, levels, isMarked } = value;
      const isDefective =
        example.label === undefined ? isMarked : !isNormal(example, learned.goodLabels);
      const label = isDefective ? (example.label ?? ANOMALY) : GOOD;
      verdicts.push({ label, isDefective, score, isRejected, worst });
      const byDepth = range(levels.length).map((depth) =>
        rowOf(Math.max(...levels.slice(0, depth + 1))),
      );
      tested.push({
        example,
        labels: [isDefective ? ANOMALY : GOOD],
        scores: rowOf(score),
        byDepth,
      });
      if (isDefective && !isAnnotated(example)) unmarked++;
      else if (value.pixels) {
        addPixelCounts(pixels, value.pixels.counts);
        overlaps.push(value.pixels.overlap);
      }
    }
  });
  if (countsPixels && unmarked > 0)
    run.warn(`The pixel figures leave out ${counted(unmarked, 'defective image')} without a mask.`);
  if (verdicts.every(({ isDefective }) => isDefective))
    run.warn(`No image has the label ${GOOD}, so all count as defective.`);

  const { evaluation, testSet } = await evaluationOf(run, [GOOD, ANOMALY], tested);
  return {
    evaluation: {
      ...inspectionFigures(verdicts, pixels),
      ...(countsPixels && pixelFigures(overlaps, [ANOMALY])),
      ...evaluation,
    },
    testSet: { ...testSet, inspection: { threshold, verdicts } },
  };
}

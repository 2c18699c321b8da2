// From the pixels' scores to a label map and its objects.

import { connectedRuns, objectOfRuns } from '../../datasets/annotations/components.js';
import { areaOfRuns, type PixelRun } from '../../datasets/annotations/rasterise.js';
import { compressCounts } from '../../formats/coco-rle.js';
import type { Size } from '../../images/pixels.js';
import { defineStripOperation } from '../../images/strips.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import { type Shared, unpack } from '../../runtime/shared.js';
import type { Detection } from '../../scoring/detections.js';
import type { Predicting } from '../task.js';
import type { Segmenter } from './model.js';
import { joinStrips, type ScoredPixels, scoreStrip, stripLayoutOf } from './scores.js';

/** The size is that of the upright original. */
export interface Segmentation extends Size {
  /** A byte for each pixel, line after line: 0 for the background, and i for `classes[i - 1]`. */
  labelMap: Uint8Array;
  /** The connected components of the label map, best first. */
  detections: Detection[];
}

/** COCO's run lengths, which go down the columns, for one connected component of a label map. */
function runLengthsOf(runs: PixelRun[], labels: Uint8Array, { width, height }: Size): number[] {
  const edges: number[] = [];
  for (const { y, start, end } of runs) {
    for (let x = start, at = y * width + start; x < end; x++, at++) {
      if (y === 0 || labels[at - width] !== labels[at]) edges.push(x * height + y);
      if (y === height - 1 || labels[at + width] !== labels[at]) edges.push(x * height + y + 1);
    }
  }
  const sorted = new Int32Array(edges).sort();
  const counts: number[] = [];
  let last = 0;
  for (let at = 0; at < sorted.length; at++) {
    // A run that ends at the foot of one column, and one that starts at the top of the next, are one.
    if (at + 1 < sorted.length && sorted[at] === sorted[at + 1]) at++;
    else {
      counts.push(sorted[at] - last);
      last = sorted[at];
    }
  }
  if (last < width * height) counts.push(width * height - last);
  return counts;
}

function peakOf(runs: PixelRun[], scores: Float32Array, width: number): number {
  let peak = 0;
  for (const { y, start, end } of runs) {
    for (let at = y * width + start; at < y * width + end; at++) peak = Math.max(peak, scores[at]);
  }
  return peak;
}

/** A component that scores less than the threshold becomes background, in `pixels` too. */
export function segmentationOf(
  { labels, scores }: ScoredPixels,
  size: Size,
  classes: string[],
  threshold: number,
): Segmentation {
  const { width, height } = size;
  const components = connectedRuns({
    ...size,
    valueAt: (x, y) => labels[y * width + x],
    nameOf: (value) => (value > 0 ? classes[value - 1] : undefined),
  });
  const detections: Detection[] = [];
  for (const runs of components) {
    const score = peakOf(runs, scores, width);
    if (score < threshold) {
      for (const { y, start, end } of runs) labels.fill(0, y * width + start, y * width + end);
      continue;
    }
    const { label, points: _, ...box } = objectOfRuns(runs[0].label, runs);
    const counts = compressCounts(runLengthsOf(runs, labels, size));
    const area = areaOfRuns(runs);
    detections.push({ label, score, box, area, segmentation: { size: [height, width], counts } });
  }
  return { ...size, labelMap: labels, detections: detections.sort((a, b) => b.score - a.score) };
}

/** The steps of a strip operation that come before its `join`. Its plan may name some `probes`. */
export const stripSteps = {
  preparation: ({ model }: { model: Shared<Segmenter> }) => unpack(model).preparation,
  layout: stripLayoutOf,
  strip: (
    context: Context,
    image: WorkingImage,
    { model, plan }: { model: Shared<Segmenter>; plan?: { probes: Int32Array } },
  ) => scoreStrip(context, unpack(model), image, plan?.probes),
};

export const predictSegments = defineStripOperation<
  Predicting<Segmenter>,
  undefined,
  ScoredPixels,
  Segmentation
>(import.meta.url, 'predict', {
  ...stripSteps,
  join(_context, strips, { original }, settings) {
    const { classes, threshold } = unpack(settings.model);
    const pixels = joinStrips(strips, original);
    return segmentationOf(pixels, original, classes, settings.threshold ?? threshold);
  },
});

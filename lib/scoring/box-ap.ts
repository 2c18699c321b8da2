// Average precision of boxes at IoU 0.5, as pycocotools computes it.

import { mean, range } from '../base/matrix.js';
import type { Box } from '../images/example.js';
import { closestTo, iouOf, MIN_IOU, overlapFinder, type Rectangle } from './boxes.js';
import type { Detection } from './detections.js';

/** COCO counts only this many detections for each image and class. */
const MAX_DETECTIONS = 100;

/** COCO samples the precision at the recalls 0, 0.01, …, 1. */
const RECALLS = range(101).map((step) => step * 0.01);

/** A detection that counts, as a true or a false positive. */
export interface RankedBox {
  label: string;
  score: number;
  isHit: boolean;
}

/** `detections` come best first. One that takes no object is dropped if it `isIgnored`. */
export function rankBoxes(
  detections: Detection[],
  objects: Box[],
  isIgnored: (box: Rectangle) => boolean,
): RankedBox[] {
  const overlapping = overlapFinder(objects);
  const taken = new Set<Box>();
  return [...Map.groupBy(detections, ({ label }) => label).values()]
    .flatMap((own) => own.slice(0, MAX_DETECTIONS))
    .flatMap(({ label, score, box }) => {
      const free = overlapping(box).filter((one) => one.label === label && !taken.has(one));
      const closest = closestTo(box, free);
      const isHit = closest !== undefined && iouOf(closest, box) >= MIN_IOU;
      if (isHit) taken.add(closest);
      return isHit || !isIgnored(box) ? { label, score, isHit } : [];
    });
}

/** Of one class, from its boxes in all the images. Null if it has no objects. */
export function boxApOf(boxes: RankedBox[], objects: number): number | null {
  if (objects === 0) return null;
  // precisions[i] is the best precision at which more than i objects are found.
  const precisions: number[] = [];
  for (const [place, { isHit }] of boxes.toSorted((a, b) => b.score - a.score).entries()) {
    if (isHit) precisions.push((precisions.length + 1) / (place + 1));
  }
  for (let at = precisions.length - 2; at >= 0; at--)
    precisions[at] = Math.max(precisions[at], precisions[at + 1]);
  return mean(
    RECALLS.map((recall) => precisions.find((_, at) => (at + 1) / objects >= recall) ?? 0),
  );
}

/** Of each class. */
export function boxApsOf(
  boxes: RankedBox[],
  counts: Record<string, { objects: number }>,
  classes: string[],
) {
  const byLabel = Map.groupBy(boxes, ({ label }) => label);
  return classes.map((label) => boxApOf(byLabel.get(label) ?? [], counts[label].objects));
}

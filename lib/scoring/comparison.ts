// Compares what a model locates with the ground truth: by object, by pixel and by whole image.

import { mean, meanOfKnown, range } from '../base/matrix.js';
import type { GroundTruth } from '../datasets/annotations/ground-truth.js';
import { labelMapOf, VOID_PIXEL } from '../datasets/annotations/label-map.js';
import { isVoid } from '../datasets/annotations/labels.js';
import { areaOf } from '../datasets/annotations/outlines.js';
import { placeBoxes } from '../datasets/annotations/placement.js';
import type { Box } from '../images/example.js';
import type { Sample } from '../images/operations.js';
import type { Size } from '../images/pixels.js';
import { sharedCopy } from '../runtime/shared.js';
import { boxApsOf, type RankedBox, rankBoxes } from './box-ap.js';
import { intersectionOf, MIN_IOU, overlapFinder, type Rectangle } from './boxes.js';
import type { Detection } from './detections.js';
import { type RejectionFigures, rejectionFigures } from './inspection.js';
import { byClass } from './maps.js';
import {
  type DetectionFigures,
  detectionFigures,
  type Matches,
  type ObjectFigures,
} from './matching.js';
import { overlapOf, type PixelFigures, type PixelOverlap, pixelFigures } from './pixels.js';

/** An image's ground truth as plain data, which can pass between threads. */
export interface Reference extends Size {
  classes: string[];
  objects: Box[];
  /** The void boxes. Absent beside a mask, whose void parts may have any shape. */
  crowds?: Box[];
  /** Each pixel's class. Absent if there are more classes than a byte can number. */
  labels?: Uint8Array;
}

export function referenceOf(
  sample: Pick<Sample, 'boxes' | 'frame' | 'mask'>,
  truth: GroundTruth,
  classes: string[],
  size: Size,
): Reference {
  // `truth` clips a box that overhangs the image, and pycocotools does not.
  const drawn = sample.mask ? undefined : placeBoxes(sample, size);
  return {
    ...size,
    classes,
    objects: (drawn ?? truth.objects()).filter(({ label }) => classes.includes(label)),
    crowds: drawn?.filter(({ label }) => isVoid(label)),
    labels: classes.length < VOID_PIXEL ? sharedCopy(labelMapOf(truth, classes, size)) : undefined,
  };
}

/** A box's share of void pixels is estimated on a grid with this many points a side. */
const PROBES = 16;

/** Gives a function that tells whether at least half of a box lies in a crowd, or on void pixels. */
export function voidTester({ crowds, labels, width }: Reference): (box: Rectangle) => boolean {
  if (crowds || !labels) {
    const overlapping = overlapFinder(crowds ?? []);
    return (box) =>
      overlapping(box).some((crowd) => intersectionOf(crowd, box) >= MIN_IOU * areaOf(box));
  }
  const probes = (min: number, max: number) =>
    range(PROBES).map((step) => Math.floor(min + ((step + 0.5) * (max - min)) / PROBES));
  return ({ xmin, ymin, xmax, ymax }) => {
    const columns = probes(xmin, xmax);
    const shareIn = (y: number) =>
      mean(columns.map((x) => Number(labels[y * width + x] === VOID_PIXEL)));
    return mean(probes(ymin, ymax).map(shareIn)) >= MIN_IOU;
  };
}

/** How one image's prediction fared. */
export interface Comparison {
  boxes: RankedBox[];
  pixels?: PixelOverlap;
  /** Whether it has any detection. */
  isRejected: boolean;
}

/**
 * `detections` are those that the model reports, best first. `mask` gives its label for each pixel,
 * numbered by the reference's classes.
 */
export const compare = (
  reference: Reference,
  detections: Detection[],
  mask: () => Uint8Array,
): Comparison => ({
  boxes: rankBoxes(detections, reference.objects, voidTester(reference)),
  pixels: reference.labels && overlapOf(reference.labels, mask(), reference.classes),
  isRejected: detections.length > 0,
});

export interface LocationFigures extends DetectionFigures, RejectionFigures, Partial<PixelFigures> {
  /** The average precision at IoU 0.5, averaged over the classes that have objects. Null if none. */
  boxAp50: number | null;
  objectsByClass: Record<string, ObjectFigures & { boxAp50: number | null }>;
}

export function locationFigures(
  images: (Comparison & { matches: Matches })[],
  classes: string[],
): LocationFigures {
  const found = detectionFigures(
    images.map(({ matches }) => matches),
    classes,
  );
  const aps = boxApsOf(
    images.flatMap(({ boxes }) => boxes),
    found.objectsByClass,
    classes,
  );
  const objectsByClass = byClass(classes, (index) => ({
    ...found.objectsByClass[classes[index]],
    boxAp50: aps[index],
  }));
  const overlaps = images.flatMap(({ pixels }) => pixels ?? []);
  return {
    ...found,
    objectsByClass,
    boxAp50: meanOfKnown(aps),
    ...(overlaps.length > 0 && pixelFigures(overlaps, classes)),
    ...rejectionFigures(
      images.map(({ matches, isRejected }) => ({
        isDefective: matches.objects.length > 0,
        isRejected,
      })),
    ),
  };
}

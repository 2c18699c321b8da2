// Matches an image's detections with its annotated objects, by place. An inspector needs only to be
// shown where a flaw is, so this is looser than the matching of box-ap.ts.

import { mean, sum } from '../base/matrix.js';
import { isVoid } from '../datasets/annotations/labels.js';
import { areaOf } from '../datasets/annotations/outlines.js';
import type { Box } from '../images/example.js';
import type { Size } from '../images/pixels.js';
import { closestTo, iouOf, MIN_IOU, overlapFinder } from './boxes.js';
import type { Detection, Peak } from './detections.js';

export interface Matches {
  /** For each object, the best score of a detection that finds it; 0 if there is none. */
  objects: { label: string; score: number }[];
  /** The scores of the detections that find no object, highest first. */
  falseAlarms: number[];
}

/** The ground truth, as matching needs it. Sizes are in the original's pixels. */
export interface MatchingTruth {
  objects: Box[];
  size: Size;
  /** How far a box may be off for the model's coarseness alone, such as the side of a region. */
  side: number;
  /** Whether a detection of any label finds an object. Otherwise it needs the object's. */
  byOverlap: boolean;
}

/**
 * A box says nothing of where objects are if it is this many times larger than they are, each
 * widened by `side`, or if it covers this share of the image.
 */
const OVERSIZED = { slack: 4, cover: 0.5 };

/**
 * `detections` come best first, and each finds at most one object. One that points only at objects
 * which are found already is no false alarm, since a long crack is often detected in pieces. Nor is
 * one that `isExcused`, such as for lying on void.
 */
export function matchDetections<Found extends Detection>(
  detections: Found[],
  { size, side, byOverlap, ...truth }: MatchingTruth,
  isExcused: (detection: Found) => boolean,
): Matches {
  const objects = truth.objects.filter(({ label }) => !isVoid(label));
  const overlapping = overlapFinder(objects);
  const reachOf = ({ xmin, ymin, xmax, ymax }: Box) => (xmax - xmin + side) * (ymax - ymin + side);
  const scores = new Map<Box, number>();
  const falseAlarms: number[] = [];
  for (const detection of detections) {
    const { label, score, box } = detection;
    const touched = overlapping(box).filter((object) => byOverlap || label === object.label);
    const isOversized =
      areaOf(box) > OVERSIZED.slack * sum(touched.map(reachOf)) ||
      areaOf(box) > OVERSIZED.cover * size.width * size.height;
    const shown = isOversized ? touched.filter((one) => iouOf(one, box) >= MIN_IOU) : touched;
    const found = closestTo(
      box,
      shown.filter((object) => !scores.has(object)),
    );
    if (found) scores.set(found, score);
    if (shown.length === 0 && !isExcused(detection)) falseAlarms.push(score);
  }
  return {
    objects: objects.map((object) => ({ label: object.label, score: scores.get(object) ?? 0 })),
    falseAlarms,
  };
}

export interface SiteTruth extends MatchingTruth {
  /** 1 for each site whose own label is void. */
  isVoidSite: Uint8Array;
}

/** A detection whose best site is void is never a false alarm. */
export const matchPeaks = (peaks: Peak[], truth: SiteTruth) =>
  matchDetections(peaks, truth, ({ node }) => truth.isVoidSite[node] === 1);

/** What is left of an image's matches at a threshold. */
export function atThreshold({ objects, falseAlarms }: Matches, threshold: number): Matches {
  return {
    objects: objects.map(({ label, score }) => ({ label, score: score >= threshold ? score : 0 })),
    falseAlarms: falseAlarms.filter((score) => score >= threshold),
  };
}

export interface ObjectFigures {
  /** How many boxes, instances or connected parts of masks there are. */
  objects: number;
  /** The share of them that a detection finds. Null if there are none. */
  objectRecall: number | null;
}

export interface DetectionFigures extends ObjectFigures {
  falseAlarmsPerImage: number;
  objectsByClass: Record<string, ObjectFigures>;
}

export function detectionFigures(images: Matches[], classes: string[]): DetectionFigures {
  const objects = images.flatMap((image) => image.objects);
  const recallOf = (some: typeof objects): ObjectFigures => ({
    objects: some.length,
    objectRecall:
      some.length > 0 ? some.filter(({ score }) => score > 0).length / some.length : null,
  });
  return {
    ...recallOf(objects),
    falseAlarmsPerImage: mean(images.map(({ falseAlarms }) => falseAlarms.length)),
    objectsByClass: Object.fromEntries(
      classes.map((name) => [name, recallOf(objects.filter(({ label }) => label === name))]),
    ),
  };
}

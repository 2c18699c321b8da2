// Matches an image's detections with its annotated objects.

import { mean, sum } from '../base/matrix.js';
import type { AnnotatedObject } from '../datasets/annotations/components.js';
import { areaOf } from '../datasets/annotations/ground-truth.js';
import { isVoid } from '../datasets/annotations/labels.js';
import type { Peak } from './detections.js';

export interface Matches {
  /** For each object, the best score of a detection that finds it; 0 if there is none. */
  objects: { label: string; score: number }[];
  /** The scores of the detections that find no object, highest first. */
  falseAlarms: number[];
}

/** The ground truth, as matching needs it. */
export interface MatchingTruth {
  objects: AnnotatedObject[];
  /** The sites whose own label is void. A detection that peaks at one is never a false alarm. */
  voidNodes: Set<number>;
  /** The side of a site, in the objects' pixels. */
  side: number;
  /** Whether a detection of any label finds an object. Otherwise it needs the object's. */
  byOverlap: boolean;
}

/** A box that is this many times larger than all that it holds says nothing of where they are. */
const MAX_SLACK = 16;

/** `detections` come best first. */
export function matchDetections(
  detections: Peak[],
  { voidNodes, side, byOverlap, ...truth }: MatchingTruth,
): Matches {
  const objects = truth.objects.filter(({ label }) => !isVoid(label));
  const reachOf = ({ xmin, ymin, xmax, ymax }: AnnotatedObject) =>
    (xmax - xmin + side) * (ymax - ymin + side);
  const finds = detections.map(({ label, box }) => {
    const touched = objects.filter(
      (object) =>
        (byOverlap || label === object.label) &&
        box.xmin < object.xmax &&
        box.xmax > object.xmin &&
        box.ymin < object.ymax &&
        box.ymax > object.ymin,
    );
    return areaOf(box) <= MAX_SLACK * sum(touched.map(reachOf)) ? touched : [];
  });
  return {
    objects: objects.map((object) => ({
      label: object.label,
      score: detections.find((_, index) => finds[index].includes(object))?.score ?? 0,
    })),
    falseAlarms: detections
      .filter(({ node }, index) => finds[index].length === 0 && !voidNodes.has(node))
      .map(({ score }) => score),
  };
}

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

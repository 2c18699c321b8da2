// Which detections are right, and the threshold that keeps the wrong ones to a rate.

import { argMax, mean, sum } from '../base/matrix.js';
import { type AnnotatedObject, areaOf } from '../datasets/annotations/ground-truth.js';
import { isVoid } from '../datasets/annotations/labels.js';
import type { Peak } from './detections.js';

/** How an image's detections fared. */
export interface Matches {
  /** For each object, the best score of a detection that finds it; 0 if there is none. */
  objects: { label: string; score: number }[];
  /** The scores of the detections that find no object, highest first. */
  falseAlarms: number[];
}

export interface Answers {
  targets: AnnotatedObject[];
  /** The sites whose own label is void. A detection that peaks at one is never a false alarm. */
  voidNodes: Set<number>;
  /** The side of a site, in the targets' pixels. */
  side: number;
  /** Whether a detection of any label finds an object. Otherwise it needs the object's. */
  byOverlap: boolean;
}

/** A box that is this many times larger than all that it holds says nothing of where they are. */
const MAX_SLACK = 16;

/** `detections` come best first. */
export function matchDetections(
  detections: Peak[],
  { targets, voidNodes, side, byOverlap }: Answers,
): Matches {
  const objects = targets.filter(({ label }) => !isVoid(label));
  const reachOf = ({ xmin, ymin, xmax, ymax }: AnnotatedObject) =>
    (xmax - xmin + side) * (ymax - ymin + side);
  const finds = detections.map(({ label, box }) => {
    const touched = objects.filter(
      (target) =>
        (byOverlap || label === target.label) &&
        box.xmin < target.xmax &&
        box.xmax > target.xmin &&
        box.ymin < target.ymax &&
        box.ymax > target.ymin,
    );
    return areaOf(box) <= MAX_SLACK * sum(touched.map(reachOf)) ? touched : [];
  });
  return {
    objects: objects.map((target) => ({
      label: target.label,
      score: detections.find((_, index) => finds[index].includes(target))?.score ?? 0,
    })),
    falseAlarms: detections
      .filter(({ node }, index) => finds[index].length === 0 && !voidNodes.has(node))
      .map(({ score }) => score),
  };
}

/** The share of the objects that may be given up for a wider margin above the false alarms. */
const SPARED = 0.02;

/**
 * The threshold for a rate of false alarms, from images that the scores did not learn from. It
 * allows a deviation fewer than the rate would, because they are counted on a sample. It then lies
 * halfway from the first that it refuses to the weakest objects above.
 */
export function chooseThreshold(images: Matches[], perImage: number): number {
  const expected = perImage * images.length;
  const allowed = Math.max(Math.floor(expected - Math.sqrt(expected)), 0);
  const alarms = images.flatMap(({ falseAlarms }) => falseAlarms).sort((a, b) => b - a);
  const refused = alarms[allowed] ?? 0;
  const above = images
    .flatMap(({ objects }) => objects.map(({ score }) => score))
    .filter((score) => score > refused)
    .sort((a, b) => a - b);
  return above.length > 0 ? (refused + above[Math.floor(SPARED * above.length)]) / 2 : refused + 1;
}

/** The share of the objects that one image must cost, to be pointed out. */
const COSTLY = 0.1;

/** The image whose false alarms alone raise the threshold above many objects, if there is one. */
export function costliestImage(images: Matches[], perImage: number) {
  const recallWith = (some: Matches[]) => {
    const threshold = chooseThreshold(some, perImage);
    const scores = images.flatMap(({ objects }) => objects.map(({ score }) => score));
    return mean(scores.map((score) => Number(score >= threshold)));
  };
  const index = argMax(images.map(({ falseAlarms }) => falseAlarms[0] ?? 0));
  const recall = recallWith(images);
  const without = recallWith(
    images.map((one, at) => (at === index ? { ...one, falseAlarms: [] } : one)),
  );
  return without - recall >= COSTLY ? { index, recall, without } : undefined;
}

// Sites are the places in an image that get a label each: regions, or patches.

import { type Matrix, range } from '../base/matrix.js';
import type { AnnotatedObject } from '../datasets/annotations/components.js';
import type { GroundTruth } from '../datasets/annotations/ground-truth.js';
import { isBackground, isVoid, VOID } from '../datasets/annotations/labels.js';
import type { MaskScheme } from '../datasets/annotations/mask.js';

/** How annotations become the labels of sites. */
export interface Labelling {
  masks?: MaskScheme;
  /** If given, every other label is background. */
  classes?: string[];
  /** Labels a site by the objects that it overlaps, not by its centre. It suits small objects. */
  byOverlap?: boolean;
  /** When labelling by centre: whether an object that covers no centre labels the nearest site. */
  keepsSmall?: boolean;
}

/** The sites that count, and their labels. An undefined label is background. */
export interface SiteLabels {
  sites: number[];
  labels: (string | undefined)[];
}

/** The objects to be found, and the void ones. */
export const objectsOf = (groundTruth: GroundTruth, { classes }: Labelling) =>
  groundTruth.objects().filter(({ label }) => isVoid(label) || (classes?.includes(label) ?? true));

/**
 * A site is positive if its overlap with an object is at least this fraction of the best site's.
 */
const POSITIVE_SHARE = 0.7;

/**
 * How much of an object a square holds. Points in its central half count fully, and the weight
 * falls to zero at its edge, so that well-centred sites win.
 */
function holding({ points }: AnnotatedObject, x: number, y: number, half: number): number {
  let held = 0;
  for (let at = 0; at < points.length; at += 2) {
    const distance = Math.max(Math.abs(points[at] - x), Math.abs(points[at + 1] - y));
    held += Math.max(0, Math.min(2 - (2 * distance) / half, 1));
  }
  return held;
}

/** A site that touches an object, and holds too little of it, is ambiguous and so void. */
function labelsByOverlap(
  { data, rows }: Matrix,
  objects: AnnotatedObject[],
): (string | undefined)[] {
  const labels = new Array<string | undefined>(rows).fill(undefined);
  for (const object of objects) {
    const touching: [site: number, held: number][] = [];
    for (let site = 0; site < rows; site++) {
      const [x, y, half] = [data[4 * site], data[4 * site + 1], data[4 * site + 2] / 2];
      if (y + half <= object.ymin || y - half >= object.ymax) continue;
      if (x + half <= object.xmin || x - half >= object.xmax) continue;
      touching.push([site, holding(object, x, y, half)]);
    }
    const maxHeld = touching.reduce((best, [, held]) => Math.max(best, held), 0);
    for (const [site, held] of touching) {
      const isPositive = held > 0 && held >= POSITIVE_SHARE * maxHeld && !isVoid(object.label);
      labels[site] = isPositive ? object.label : (labels[site] ?? VOID);
    }
  }
  return labels;
}

/**
 * If no site that holds an object has its label, labels the smallest such site, and of those the
 * nearest. So a fragment beside a larger object of its class labels none.
 */
function keepSmall(
  { data, rows }: Matrix,
  labels: (string | undefined)[],
  objects: AnnotatedObject[],
) {
  const taken = new Set<number>();
  for (const { label, points } of objects.filter((object) => !isVoid(object.label))) {
    const middle = 2 * (points.length >> 2);
    const sideOf = (site: number) => data[4 * site + 2];
    const gapTo = (site: number) =>
      Math.max(
        Math.abs(data[4 * site] - points[middle]),
        Math.abs(data[4 * site + 1] - points[middle + 1]),
      );
    const holders: number[] = [];
    for (let site = 0; site < rows; site++) if (gapTo(site) <= sideOf(site) / 2) holders.push(site);
    if (holders.some((site) => labels[site] === label)) continue;
    const [site] = holders
      .filter((one) => !taken.has(one) && !isVoid(labels[one] ?? ''))
      .sort((a, b) => sideOf(a) - sideOf(b) || gapTo(a) - gapTo(b));
    if (site === undefined) continue;
    labels[site] = label;
    taken.add(site);
  }
}

/** `frames` is in the original's pixels. */
export function labelSites(
  frames: Matrix,
  groundTruth: GroundTruth,
  labelling: Labelling,
): SiteLabels {
  const { classes, byOverlap } = labelling;
  const all = byOverlap
    ? labelsByOverlap(frames, objectsOf(groundTruth, labelling))
    : range(frames.rows).map((site) =>
        groundTruth.labelAt(frames.data[4 * site], frames.data[4 * site + 1]),
      );
  if (!byOverlap && labelling.keepsSmall) keepSmall(frames, all, objectsOf(groundTruth, labelling));
  const labelled: SiteLabels = { sites: [], labels: [] };
  for (const [site, label] of all.entries()) {
    if (label !== undefined && isVoid(label)) continue;
    const isObject =
      label !== undefined && !isBackground(label) && (classes?.includes(label) ?? true);
    labelled.sites.push(site);
    labelled.labels.push(isObject ? label : undefined);
  }
  return labelled;
}

/** The objects that gave no site its label. */
export function objectsWithoutSites(
  frames: Matrix,
  groundTruth: GroundTruth,
  labelling: Labelling,
  labelled: SiteLabels,
) {
  const isTouchEnough = labelling.byOverlap || labelling.keepsSmall;
  const positives = labelled.sites.flatMap((site, index) => {
    const label = labelled.labels[index];
    const [x, y, side] = label === undefined ? [] : frames.data.subarray(4 * site);
    return label === undefined ? [] : [{ label, x, y, reach: isTouchEnough ? side / 2 : 0 }];
  });
  const hasSite = ({ label, xmin, ymin, xmax, ymax }: AnnotatedObject) =>
    positives.some(
      ({ label: own, x, y, reach }) =>
        (labelling.byOverlap || own === label) &&
        x + reach >= xmin &&
        x - reach < xmax &&
        y + reach >= ymin &&
        y - reach < ymax,
    );
  return objectsOf(groundTruth, labelling).filter(
    (object) => !isVoid(object.label) && !hasSite(object),
  );
}

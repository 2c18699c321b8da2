// The geometry of boxes.

import { clamp, range } from '../base/matrix.js';
import { areaOf } from '../datasets/annotations/outlines.js';
import type { Box } from '../images/example.js';

export type Rectangle = Omit<Box, 'label'>;

/** The IoU at which a box is taken to be an object's, as in Pascal VOC and in COCO's AP50. */
export const MIN_IOU = 0.5;

export const intersectionOf = (a: Rectangle, b: Rectangle) =>
  Math.max(Math.min(a.xmax, b.xmax) - Math.max(a.xmin, b.xmin), 0) *
  Math.max(Math.min(a.ymax, b.ymax) - Math.max(a.ymin, b.ymin), 0);

/** The smallest rectangle that holds both. */
export const hullOf = (a: Rectangle, b: Rectangle): Rectangle => ({
  xmin: Math.min(a.xmin, b.xmin),
  ymin: Math.min(a.ymin, b.ymin),
  xmax: Math.max(a.xmax, b.xmax),
  ymax: Math.max(a.ymax, b.ymax),
});

export function iouOf(a: Rectangle, b: Rectangle): number {
  const shared = intersectionOf(a, b);
  return shared / (areaOf(a) + areaOf(b) - shared);
}

/**
 * Gives a function that lists the boxes which overlap a rectangle, in their own order. They are
 * filed under √n rows, so that a small rectangle is compared with about √n of them.
 */
export function overlapFinder<Item extends Rectangle>(boxes: Item[]) {
  const rows = range(Math.ceil(Math.sqrt(boxes.length)) || 1).map((): number[] => []);
  const bottom = boxes.reduce((lowest, { ymax }) => Math.max(lowest, ymax), 1);
  const rowAt = (y: number) => clamp(Math.floor((y / bottom) * rows.length), 0, rows.length - 1);
  const rowsOf = ({ ymin, ymax }: Rectangle) => rows.slice(rowAt(ymin), rowAt(ymax) + 1);
  for (const [index, box] of boxes.entries()) for (const row of rowsOf(box)) row.push(index);
  return (rectangle: Rectangle): Item[] => {
    const touched = rowsOf(rectangle).flatMap((row) =>
      row.filter((index) => intersectionOf(boxes[index], rectangle) > 0),
    );
    return [...new Set(touched)].sort((a, b) => a - b).map((index) => boxes[index]);
  };
}

/** The candidate with the highest IoU. The last wins a tie, as in pycocotools. */
export const closestTo = <Item extends Rectangle>(box: Rectangle, candidates: Item[]) =>
  candidates.reduce<Item | undefined>(
    (best, one) => (best && iouOf(best, box) > iouOf(one, box) ? best : one),
    undefined,
  );

// A mask's objects: its numbered instances, or else its connected components. Those are labelled by
// merging each row's runs with the runs of the row above.

import { DisjointSets } from '../../base/collections.js';
import type { Box } from '../../images/example.js';
import type { Size } from '../../images/pixels.js';
import { isVoid } from './labels.js';
import type { Mask } from './mask.js';
import { areaOfRuns, type PixelRun } from './rasterise.js';

/** A box, an outline, an instance, or a connected component of a mask, in the original's pixels. */
export interface AnnotatedObject extends Box {
  /** The x and y of some points that are spread evenly over it. */
  points: Float32Array;
}

/** A run of a mask's pixels that have one label. */
interface MaskRun extends PixelRun {
  label: string;
  /** Its instance id, in an instance mask. */
  instance?: number;
  /** Its place among all the mask's runs. */
  index: number;
}

/** An object is represented by at most this many points squared. In a box they form a grid. */
export const POINTS_PER_SIDE = 12;

/** `first` is the index of the row's first run. */
export function runsIn(
  { width, valueAt, nameOf, instances }: Mask,
  y: number,
  first = 0,
): MaskRun[] {
  const runs: MaskRun[] = [];
  for (let start = 0, end = 1; start < width; start = end++) {
    const value = valueAt(start, y);
    while (end < width && valueAt(end, y) === value) end++;
    const label = nameOf(value);
    if (label === undefined) continue;
    const instance = instances && !isVoid(label) ? value : undefined;
    runs.push({ label, instance, y, start, end, index: first + runs.length });
  }
  return runs;
}

/** The object that some runs make up, from the top down. `across` and `down` scale them. */
export function objectOfRuns(
  label: string,
  runs: PixelRun[],
  across = 1,
  down = 1,
): AnnotatedObject {
  const area = areaOfRuns(runs);
  const count = Math.min(area, POINTS_PER_SIDE ** 2);
  const points = new Float32Array(2 * count);
  let [point, passed, left, right] = [0, 0, Number.POSITIVE_INFINITY, 0];
  for (const { y, start, end } of runs) {
    for (; ((point + 0.5) * area) / count < passed + end - start; point++) {
      points.set(
        [(start + ((point + 0.5) * area) / count - passed) * across, (y + 0.5) * down],
        2 * point,
      );
    }
    passed += end - start;
    left = Math.min(left, start);
    right = Math.max(right, end);
  }
  const [{ y: top }, { y: last }] = [runs[0], runs[runs.length - 1]];
  return {
    label,
    xmin: left * across,
    ymin: top * down,
    xmax: right * across,
    ymax: (last + 1) * down,
    points,
  };
}

/** Each object's runs, by 8-connectivity. An instance is one object, even if it is in several pieces. */
export function connectedRuns(mask: Mask): MaskRun[][] {
  const rows: MaskRun[][] = [];
  const connected = new DisjointSets();
  for (let y = 0, count = 0; y < mask.height; y++) {
    const [above = [], runs] = [rows[y - 1], runsIn(mask, y, count)];
    count += runs.length;
    let first = 0;
    for (const run of runs) {
      while (first < above.length && above[first].end < run.start) first++;
      for (let other = first; other < above.length && above[other].start <= run.end; other++) {
        if (above[other].label === run.label) connected.union(above[other].index, run.index);
      }
    }
    rows.push(runs);
  }

  // Components get negative keys, so that they cannot collide with instance ids.
  const components = Map.groupBy(
    rows.flat(),
    (run) => run.instance ?? -1 - connected.find(run.index),
  );
  return [...components.values()];
}

export const componentsOf = (mask: Mask, image: Size): AnnotatedObject[] =>
  connectedRuns(mask).map((runs) =>
    objectOfRuns(runs[0].label, runs, image.width / mask.width, image.height / mask.height),
  );

// The box around a COCO segmentation, for an object that has no `bbox`.

import { z } from 'zod';
import type { Box } from '../../images/example.js';

const polygons = z.array(z.array(z.number()));
const runLengths = z.object({
  size: z.tuple([z.int().positive(), z.int().positive()]),
  counts: z.union([z.array(z.int()), z.string()]),
});

/**
 * Decodes COCO's compressed RLE. Each character holds five bits of a signed number, low bits first,
 * and a continuation bit. From the fourth count on, each is a difference from the count two before.
 */
function countsIn(text: string): number[] {
  const counts: number[] = [];
  let [value, unit] = [0, 1];
  for (const character of text) {
    const bits = character.charCodeAt(0) - '0'.charCodeAt(0);
    value += (bits & 0x1f) * unit;
    unit *= 0x20;
    if (bits & 0x20) continue;
    if (bits & 0x10) value -= unit;
    counts.push(value + (counts.length > 2 ? counts[counts.length - 2] : 0));
    [value, unit] = [0, 1];
  }
  return counts;
}

/** The x and y of each run's corners. Runs go down the columns, and the first is of background. */
function cornersOfRuns({ size: [height], counts }: z.output<typeof runLengths>): number[] {
  let end = 0;
  return (typeof counts === 'string' ? countsIn(counts) : counts).flatMap((count, run) => {
    const start = end;
    end += count;
    if (run % 2 === 0 || count === 0) return [];
    const [left, right] = [Math.floor(start / height), Math.ceil(end / height)];
    if (right > left + 1) return [left, 0, right, height];
    return [left, start - left * height, right, end - left * height];
  });
}

/** Undefined where there is no outline. */
export function boundsOf(segmentation: unknown): Omit<Box, 'label'> | undefined {
  const { data: runs } = runLengths.safeParse(segmentation);
  const points = runs ? cornersOfRuns(runs) : (polygons.safeParse(segmentation).data?.flat() ?? []);
  if (points.length < 2) return undefined;
  const [[xmin, xmax], [ymin, ymax]] = [0, 1].map((axis) => {
    const values = Float64Array.from(points.filter((_, at) => at % 2 === axis)).sort();
    return [values[0], values[values.length - 1]];
  });
  return { xmin, ymin, xmax, ymax };
}

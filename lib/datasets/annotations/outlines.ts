// The geometry of outlines: their boxes, and the polygons that stand for curves and strokes.

import { sum } from '../../base/matrix.js';
import { decompressCounts } from '../../formats/coco-rle.js';
import type { Box, Outline, Polygon, RunLengths } from '../../images/example.js';

export type Corners = Pick<Box, 'xmin' | 'ymin' | 'xmax' | 'ymax'>;

export type Point = [x: number, y: number];

export const areaOf = (box: Corners) => (box.xmax - box.xmin) * (box.ymax - box.ymin);

export const isPolygon = (part: Outline[number]): part is Polygon => 'length' in part;

/** Whether some numbers are the x and y of three or more vertices. */
export const areVertices = (values: Polygon) =>
  values.length >= 6 && values.length % 2 === 0 && values.every(Number.isFinite);

/** Undefined unless the counts are whole numbers that cover a mask of this size exactly. */
export function checkedCounts(written: string | number[], [height, width]: RunLengths['size']) {
  const counts = typeof written === 'string' ? decompressCounts(written) : written;
  const areWhole = counts?.every((count) => Number.isInteger(count) && count >= 0);
  return counts && areWhole && sum(counts) === height * width ? counts : undefined;
}

/** Visits each vertical run of the mask's foreground, from left to right. `bottom` is exclusive. */
export function forEachColumnRun(
  { size: [height], counts, origin: [left, top] = [0, 0] }: RunLengths,
  visit: (x: number, top: number, bottom: number) => void,
): void {
  let end = 0;
  for (const [run, count] of (decompressCounts(counts) ?? []).entries()) {
    const start = end;
    end += count;
    if (run % 2 === 0 || count === 0) continue;
    for (let x = Math.floor(start / height); x * height < end; x++) {
      const passed = x * height;
      visit(left + x, top + Math.max(start - passed, 0), top + Math.min(end - passed, height));
    }
  }
}

/** The box around an outline. Undefined if it has no area. */
export function boundsOf(outline: Outline): Corners | undefined {
  const box = { xmin: Infinity, ymin: Infinity, xmax: -Infinity, ymax: -Infinity };
  function include(x: number, y: number): void {
    [box.xmin, box.xmax] = [Math.min(box.xmin, x), Math.max(box.xmax, x)];
    [box.ymin, box.ymax] = [Math.min(box.ymin, y), Math.max(box.ymax, y)];
  }
  for (const part of outline) {
    if (isPolygon(part)) {
      for (let at = 0; at < part.length; at += 2) include(part[at], part[at + 1]);
    } else {
      forEachColumnRun(part, (x, top, bottom) => {
        include(x, top);
        include(x + 1, bottom);
      });
    }
  }
  return box.xmin < box.xmax && box.ymin < box.ymax ? box : undefined;
}

/** How far, in pixels, a polygon's side may lie from the arc that it stands for. */
const MAX_SAGITTA = 0.05;

/** The points within `radius` of a line segment. With both ends at one point, it is a disc. */
export function capsuleOf(from: Point, to: Point, radius: number): Polygon {
  // A chord over the angle θ lies up to r·θ²/8 from its arc.
  const steps = Math.max(Math.ceil(Math.PI * Math.sqrt(radius / (8 * MAX_SAGITTA))), 1);
  const heading = Math.atan2(to[1] - from[1], to[0] - from[0]);
  const vertices = [to, from].flatMap(([x, y], end) =>
    Array.from({ length: steps + 1 }, (_, step) => {
      const angle = heading + Math.PI * (end - 0.5 + step / steps);
      return [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
    }),
  );
  return Float32Array.from(vertices.flat());
}

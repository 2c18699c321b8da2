import { clamp, type Matrix, rowOf } from '../base/matrix.js';
import type { Grid } from '../features/nodes.js';
import type { Size } from '../images/pixels.js';
import { softmax } from '../learn/calibration.js';
import type { Detection } from './detections.js';

/**
 * One class's probability at each point of a lattice over the upright original. The value in
 * column i of row j is for the site centred at (x + i * stepX, y + j * stepY), in its pixels.
 */
export interface ScoreMap extends Matrix {
  x: number;
  y: number;
  stepX: number;
  stepY: number;
}

/** The size is that of the upright original. */
export interface Located extends Size {
  /** The objects that score at least the model's threshold, best first. */
  detections: Detection[];
  /** A map for each class. What the classes leave at a site is the background's probability. */
  maps: Record<string, ScoreMap>;
}

/** Where a map's points are. */
export type Lattice = Omit<ScoreMap, 'data'>;

/** The lattice with a point at the centre of each pixel. */
export const pixelsOf = ({ width, height }: Size): Lattice => ({
  rows: height,
  cols: width,
  x: 0.5,
  y: 0.5,
  stepX: 1,
  stepY: 1,
});

/**
 * Yields a map's values at the points of another lattice, a line at a time in one buffer. It
 * interpolates bilinearly, and repeats the map's border.
 */
export function* resampleMap(map: ScoreMap, target: Lattice): Generator<Float32Array> {
  const { data, rows, cols } = map;
  const [left, top] = [(target.x - map.x) / map.stepX, (target.y - map.y) / map.stepY];
  const isPartOfMap =
    target.stepX === map.stepX &&
    target.stepY === map.stepY &&
    [left, top, cols - left - target.cols, rows - top - target.rows].every(
      (gap) => Number.isInteger(gap) && gap >= 0,
    );
  const across = new Float32Array(target.cols).map((_, col) =>
    clamp((target.x + col * target.stepX - map.x) / map.stepX, 0, cols - 1),
  );
  const blended = new Float32Array(cols + 1);
  const line = new Float32Array(target.cols);
  for (let row = 0; row < target.rows; row++) {
    if (isPartOfMap) {
      const first = (top + row) * cols + left;
      line.set(data.subarray(first, first + target.cols));
    } else {
      const down = clamp((target.y + row * target.stepY - map.y) / map.stepY, 0, rows - 1);
      blendLines(data, Math.floor(down) * cols, Math.ceil(down) * cols, down % 1, blended);
      interpolate(blended, across, line);
    }
    yield line;
  }
}

function blendLines(
  data: Float32Array,
  above: number,
  below: number,
  share: number,
  out: Float32Array,
) {
  for (let col = 0; col < out.length - 1; col++)
    out[col] = data[above + col] + share * (data[below + col] - data[above + col]);
}

function interpolate(values: Float32Array, places: Float32Array, out: Float32Array): void {
  for (let at = 0; at < out.length; at++) {
    const before = places[at] | 0;
    out[at] = values[before] + (places[at] - before) * (values[before + 1] - values[before]);
  }
}

export const byClass = <T>(classes: readonly string[], value: (index: number) => T) =>
  Object.fromEntries(classes.map((label, index) => [label, value(index)]));

export function mapsOf(
  classes: string[],
  { first, x, y }: Grid,
  scores: Matrix,
  scale: { x: number; y: number },
): Record<string, ScoreMap> {
  const maps = classes.map(() => new Float32Array(x.count * y.count));
  for (let site = 0; site < x.count * y.count; site++) {
    for (const [index, probability] of softmax(rowOf(scores, first + site), true).entries()) {
      maps[index][site] = probability;
    }
  }
  const place = {
    x: x.start * scale.x,
    y: y.start * scale.y,
    stepX: x.step * scale.x,
    stepY: y.step * scale.y,
  };
  return byClass(classes, (index) => ({
    data: maps[index],
    rows: y.count,
    cols: x.count,
    ...place,
  }));
}

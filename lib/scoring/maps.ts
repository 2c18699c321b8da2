import { type Matrix, rowOf } from '../base/matrix.js';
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

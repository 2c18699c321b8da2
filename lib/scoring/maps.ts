import { argMax, type Matrix, rowOf } from '../base/matrix.js';
import type { Grid } from '../features/nodes.js';
import type { Size } from '../images/pixels.js';
import { softmax } from '../learn/calibration.js';
import type { ChosenCloud } from '../tasks/cloud/explain.js';
import type { Detection } from './detections.js';

export interface Classification {
  /** The likeliest class. */
  label: string;
  /** Each class's probability. They sum to 1. */
  probabilities: Record<string, number>;
  /** Each class's one-against-rest score, of which the probabilities are the softmax. */
  scores: Record<string, number>;
}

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
export interface Localisation extends Size {
  /** The objects that score at least the model's threshold, best first. */
  detections: Detection[];
  /** A map for each class. What the classes leave at a site is the background's probability. */
  maps: Record<string, ScoreMap>;
  /** For 'cloud': the maps of every pyramid layer. `maps` is the first, and finest. */
  layers?: Record<string, ScoreMap>[];
  /** For 'cloud', with the option `parts`: one patch of each class, and the parts that it chose. */
  clouds?: ChosenCloud[];
}

type Without<T> = { [Key in keyof T]?: undefined };

/** A classification for the task 'classify', and maps for 'regions' and 'cloud'. */
export type Prediction =
  (Classification & Without<Localisation>) | (Localisation & Without<Classification>);

const byClass = <T>(classes: string[], value: (index: number) => T) =>
  Object.fromEntries(classes.map((label, index) => [label, value(index)]));

export function classificationOf(classes: string[], scores: Float32Array): Classification {
  const probabilities = softmax(scores, false);
  return {
    label: classes[argMax(scores)],
    probabilities: byClass(classes, (index) => probabilities[index]),
    scores: byClass(classes, (index) => scores[index]),
  };
}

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

// Shows which parts a patch chose, as in Fig. 2 of the cloud features paper.

import { argMax, type Matrix, range, rowOf } from '../../base/matrix.js';
import { framesOf, type Nodes } from '../../features/nodes.js';
import { scaleToOriginal, type WorkingImage } from '../../images/working.js';
import { softmax } from '../../learn/calibration.js';
import type { Context } from '../../runtime/context.js';
import { type CloudModel, chosenParts } from './apply.js';

/**
 * Which patch to explain for each class: its likeliest in the image (true), or at a given point.
 */
type PartsRequest = true | { x: number; y: number };

/** A square of the upright original, by its centre and side. */
export interface Patch {
  x: number;
  y: number;
  side: number;
}

export interface ChosenCloud {
  label: string;
  probability: number;
  root: Patch;
  parts: Patch[];
}

export function explain(
  context: Context,
  model: CloudModel,
  image: WorkingImage,
  { grids, values: logits }: Nodes<Matrix>,
  request: PartsRequest,
): ChosenCloud[] {
  const frames = framesOf(grids, scaleToOriginal(image));
  const patchAt = (node: number): Patch => {
    const [x, y, side] = rowOf(frames, node);
    return { x, y, side };
  };
  const nearestOnEachLayer = (point: { x: number; y: number }) =>
    grids.map(({ first, x, y }) => {
      const patches = range(x.count * y.count).map((node) => patchAt(first + node));
      return first + argMax(patches.map(({ x, y }) => -Math.hypot(x - point.x, y - point.y)));
    });

  const candidates = request === true ? range(frames.rows) : nearestOnEachLayer(request);
  const probabilities = candidates.map((node) => softmax(rowOf(logits, node), true));
  const likeliest = model.classes.map((_, index) => argMax(probabilities.map((all) => all[index])));
  const roots = likeliest.map((candidate) => candidates[candidate]);
  return chosenParts(context, model, image, roots).map((parts, index) => ({
    label: model.classes[index],
    probability: probabilities[likeliest[index]][index],
    root: patchAt(roots[index]),
    parts: parts.map(patchAt),
  }));
}

// Shows which parts a patch chose, as in Fig. 2 of the cloud features paper.

import { softmax } from '../classify/calibration.js';
import { chosenParts } from '../cloud/apply.js';
import type { CloudModel } from '../cloud/train.js';
import { scaleToOriginal, type WorkingImage } from '../images/working.js';
import { argMax, type Matrix, range, rowOf } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { countNodes, framesOf, type Nodes } from '../stages/nodes.js';

/** True for each class's likeliest patch in the image, or a point for its likeliest patch there. */
export type PartsRequest = true | { x: number; y: number };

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
  scores: Nodes<Matrix>,
  request: PartsRequest,
) {
  const frames = framesOf(scores.grids, scaleToOriginal(image));
  const patchAt = (node: number): Patch => {
    const [x, y, side] = rowOf(frames, node);
    return { x, y, side };
  };
  const candidates =
    request === true
      ? range(countNodes(scores.grids))
      : scores.grids.map(({ first, x, y }) => {
          const patches = range(x.count * y.count).map((node) => patchAt(first + node));
          return (
            first +
            argMax(patches.map((patch) => -Math.hypot(patch.x - request.x, patch.y - request.y)))
          );
        });
  return model.classes.map((label, index): ChosenCloud => {
    const root = candidates[argMax(candidates.map((node) => rowOf(scores.values, node)[index]))];
    const probability = softmax(rowOf(scores.values, root), true)[index];
    return {
      label,
      probability,
      root: patchAt(root),
      parts: chosenParts(context, model, image, index, root).map(patchAt),
    };
  });
}

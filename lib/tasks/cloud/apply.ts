// A cloud model in use.

import { type Matrix, range, zeros } from '../../base/matrix.js';
import { describe } from '../../features/descriptors/descriptor.js';
import type { Nodes } from '../../features/nodes.js';
import type { Input } from '../../features/plan.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import { regress } from './basis.js';
import type { CloudClassifier } from './classifier.js';
import { cloudsOf } from './scenes.js';
import { nearestAmong, searchOwn } from './search.js';

export interface CloudModel extends Input {
  classes: string[];
  classifiers: CloudClassifier[];
  /** Each class's logit is its regression times its scale, plus its offset. */
  scales: Float32Array;
  offsets: Float32Array;
}

/** Each patch's logit of each class. */
export function scorePatches(
  context: Context,
  model: CloudModel,
  image: WorkingImage,
): Nodes<Matrix> {
  const { descriptor, classifiers, scales, offsets } = model;
  const nodes = describe(context, descriptor, image);
  const roots = Int32Array.from(range(nodes.values.rows));
  const values = zeros(roots.length, classifiers.length);
  for (const [index, classifier] of classifiers.entries()) {
    const clouds = cloudsOf(nodes, { ...classifier, descriptor });
    for (const [node, score] of regress(context, clouds, classifier, roots).entries()) {
      values.data[node * values.cols + index] = scales[index] * score + offsets[index];
    }
  }
  return { grids: nodes.grids, values };
}

/**
 * Given a root for each class, the nodes that fill its parts under the class's best-fitting
 * positive anchor. Parts with no candidate are left out.
 */
export function chosenParts(
  context: Context,
  { descriptor, classifiers }: CloudModel,
  image: WorkingImage,
  roots: number[],
): number[][] {
  const nodes = describe(context, descriptor, image);
  return classifiers.map((classifier, index) => {
    const clouds = cloudsOf(nodes, { ...classifier, descriptor });
    const models = Int32Array.from(range(classifier.positive.roots.rows));
    const assignment = { roots: models.map(() => roots[index]), models };
    const { distances, choices } = searchOwn(context, clouds, classifier.positive, assignment);
    const anchor = nearestAmong(distances.data, 0, distances.data.length);
    return choices.map((chosen) => chosen[anchor]).filter((node) => node >= 0);
  });
}

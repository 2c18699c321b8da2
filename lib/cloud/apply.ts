// A cloud model in use.

import type { WorkingImage } from '../images/working.js';
import { argMax, type Matrix, range, rowOf, zeros } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { describe } from '../stages/descriptor.js';
import type { Nodes } from '../stages/nodes.js';
import { regress } from './regression.js';
import { cloudsOf } from './scenes.js';
import { anchorsEach, assignModels, searchAll, searchOwn } from './search.js';
import type { CloudModel } from './train.js';

/** Each patch's logit of each class. */
export function scorePatches(
  context: Context,
  model: CloudModel,
  image: WorkingImage,
): Nodes<Matrix> {
  const { descriptor, classifiers, scales, offsets } = model;
  const nodes = describe(context, descriptor, image);
  const values = zeros(nodes.values.rows, classifiers.length);
  for (const [index, classifier] of classifiers.entries()) {
    const scores = regress(
      context,
      cloudsOf(nodes, { ...classifier, descriptor }),
      classifier,
      classifier.weights,
    );
    for (const [node, score] of scores.entries())
      values.data[node * values.cols + index] = scales[index] * score + offsets[index];
  }
  return { grids: nodes.grids, values };
}

/** The nodes that one root chose as its parts, for the class's positive anchor that it fits best. */
export function chosenParts(
  context: Context,
  model: CloudModel,
  image: WorkingImage,
  index: number,
  root: number,
): number[] {
  const { descriptor } = model;
  const { positive, objective, ...shape } = model.classifiers[index];
  const clouds = cloudsOf(describe(context, descriptor, image), { ...shape, descriptor });
  const models = assignModels(
    searchAll(context, clouds, positive, 'distances'),
    anchorsEach(positive),
    objective,
  );
  const own = Int32Array.from(range(models.length), (node) => (node === root ? models[root] : -1));
  const { distances, choices } = searchOwn(context, clouds, positive, own);
  const member = argMax(rowOf(distances, root).map((distance) => -distance));
  return choices
    .map((chosen) => chosen[root * distances.cols + member])
    .filter((node) => node >= 0);
}

// A classifier may use fewer levels than its encoder has. A prediction then leaves the rest out.

import { joinRows, sliceRows } from '../../base/matrix.js';
import { type Encoder, layoutOf } from '../../features/levels.js';
import type { Predictor } from '../../model/schema.js';
import { regionEncoder } from '../regions/regions.js';

function prune(model: Predictor): Predictor {
  if (model.task === 'cloud') return model;
  const { encoder, classifier } = model;
  const inputs: Encoder = model.task === 'regions' ? regionEncoder(model) : encoder;
  if (inputs.reduction) return model;

  const count = 1 + classifier.choices.reduce((most, { depth }) => Math.max(most, depth), 0);
  const weights = joinRows(
    layoutOf(inputs)
      .filter(({ depth }) => depth < count)
      .map(({ start, end }) => sliceRows(classifier.scorer.weights, start, end)),
  );
  const streams = encoder.streams.map((one) => ({ ...one, levels: one.levels.slice(0, count) }));
  return {
    ...model,
    encoder: { ...encoder, streams },
    classifier: { ...classifier, scorer: { ...classifier.scorer, weights }, byDepth: [] },
  };
}

const pruned = new WeakMap<Predictor, Predictor>();

/** Gives the same scores, and none for each depth. */
export function withoutUnusedLevels(model: Predictor): Predictor {
  const known = pruned.get(model) ?? prune(model);
  pruned.set(model, known);
  return known;
}

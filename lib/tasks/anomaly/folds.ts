// Scores each training image with a model that has not seen it, or any image of its group.

import { seedFor } from '../../base/random.js';
import type { GroupedExample } from '../../datasets/groups.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import { levelMaps } from './maps.js';
import type { AnomalyModel } from './model.js';
import { defineSceneOperation } from './scene.js';
import { FLAWS_PER_COPY, type Trial, tryFlaws } from './weights.js';

/** A model, and the examples that it has not seen. */
export interface Fold {
  model: AnomalyModel;
  examples: GroupedExample[];
}

/** Flaws are tried on this many images at most. Fewer get several flawed copies each, up to the totals. */
const TRIALS = { images: 160, flaws: 400, pixels: 1e8 };

/** Each tried image's trials, one for each detector. */
export async function runTrials(run: Run, folds: Fold[], { width, height }: Size, seed: number) {
  const tried = folds.map(({ examples }) =>
    examples.slice(0, Math.ceil(TRIALS.images / folds.length)),
  );
  const images = tried.flat().length;
  const copies = Math.ceil(
    Math.min(TRIALS.flaws / FLAWS_PER_COPY, TRIALS.pixels / (width * height)) / images,
  );
  const trials: Trial[][] = [];
  for (const [index, fold] of folds.entries()) {
    await sharing(fold.model, async (model) => {
      const settings = { model, copies, seed: seedFor(seed, 'flaws', index) };
      for await (const { value } of run.mapImages(undefined, tryFlaws, tried[index], settings)) {
        run.progress('trying simulated flaws', trials.push(value), images);
      }
    });
  }
  return trials;
}

const scoreLevels = defineSceneOperation(
  import.meta.url,
  'score',
  ({ model }: { model: Shared<AnomalyModel> }) => unpack(model).preparation,
  (context, scene, { model }) => levelMaps(context, unpack(model), scene).levels,
);

/** Every example, with its score at each level. */
export async function scoreHeldOut(run: Run, folds: Fold[]) {
  const total = folds.flatMap(({ examples }) => examples).length;
  const scored: { example: GroupedExample; levels: number[] }[] = [];
  for (const { model: own, examples } of folds) {
    await sharing(own, async (model) => {
      for await (const { index, value } of run.mapImages(undefined, scoreLevels, examples, {
        model,
      })) {
        run.progress(
          'choosing the threshold',
          scored.push({ example: examples[index], levels: value }),
          total,
        );
      }
    });
  }
  return scored;
}

// Learns from good images alone. Every choice is made on images that were held out of the fit.

import { HyperfeaturesError } from '../../base/errors.js';
import { range } from '../../base/matrix.js';
import type { GroupedExample } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import type { Run } from '../../images/run.js';
import { validationFolds } from '../../learn/folds.js';
import { learnVocabulary } from '../shared/vocabulary.js';
import type { Trained, TrainingOptions } from '../task.js';
import { learnContrast } from './contrast.js';
import { fittersOf, sampleTables } from './densities.js';
import { goodExamples } from './examples.js';
import { LEVELS } from './features.js';
import { type Fold, runTrials, scoreHeldOut } from './folds.js';
import type { AnomalyModel } from './model.js';
import { countedPatches, planHigherLevels, planPatches } from './plan.js';
import { type Survey, surveyImages } from './survey.js';
import { chooseThreshold } from './threshold.js';
import { scalesOf, weigh } from './weights.js';

interface Settings {
  falseRejectRate: number;
  invariance: string;
  seed: number;
  memory: number;
}

/** The most images that each step reads. The threshold is chosen on all of them. */
const MAX_IMAGES = { vocabulary: 24, densities: 600 };

/** With fewer, holding one out would leave next to nothing to learn from. */
const MIN_IMAGES = 4;

const VOCABULARY_MEGABYTES = 16;

/** Votes as soft as this do not jump as a part turns, or shifts by a pixel. */
const SOFTNESS = 1;

/** In spreads. Only images that are all alike score less, and rounding must not then reject them. */
const MIN_SCORE = 1;

function readable(run: Run, examples: GroupedExample[]): GroupedExample[] {
  const skipped = new Set(run.skipped.map(({ input }) => input));
  const kept = examples.filter(({ image }) => !skipped.has(image));
  if (kept.length >= MIN_IMAGES) return kept;
  throw new HyperfeaturesError(
    'NO_IMAGES',
    `The task anomaly needs at least ${MIN_IMAGES} different good images, and the input has ${kept.length}`,
  );
}

async function planFeatures(run: Run, examples: GroupedExample[], survey: Survey, seed: number) {
  const patches = planPatches(survey);
  const tables = await sampleTables(
    run,
    'learning the vocabulary',
    examples.slice(0, MAX_IMAGES.vocabulary),
    survey,
    countedPatches(patches, survey.size),
    { seed, memory: VOCABULARY_MEGABYTES },
  );
  const counted = await Array.fromAsync(tables, async (table) => ({
    ...table.feature,
    vocabulary: await learnVocabulary(run.job, table.rows, SOFTNESS, seed),
  }));
  return [...patches, ...planHigherLevels(counted, survey.size)];
}

function splitIntoFolds(run: Run, examples: GroupedExample[]): GroupedExample[][] {
  const units = examples.map(({ group }) => ({ group, stratum: 0, shows: 'the good images' }));
  const folds = validationFolds(run.warn, units);
  return [...Map.groupBy(examples, (_, index) => folds[index]).values()];
}

/** Drops the detectors whose weight is zero. */
const weighted = (model: AnomalyModel, weights: number[]): AnomalyModel => ({
  ...model,
  detectors: model.detectors
    .map((detector, index) => ({ ...detector, weight: weights[index] }))
    .filter(({ weight }) => weight > 0),
});

export async function trainAnomalies(
  run: Run,
  inputs: Inputs,
  settings: Settings,
  { classes, annotations }: TrainingOptions,
): Promise<Trained<AnomalyModel>> {
  const { falseRejectRate, seed } = settings;
  if (annotations !== undefined)
    run.warn('`annotations` has no effect on training for the task anomaly.');
  const examples = await goodExamples(run, inputs, seed, classes);
  const survey = await surveyImages(run, examples, settings.invariance === 'rotation' || undefined);

  // 1. Sample every feature that might be of use.
  const features = await planFeatures(run, readable(run, examples), survey, seed);
  const sampled = readable(run, examples).slice(0, MAX_IMAGES.densities);
  const fitters = await fittersOf(
    run,
    await sampleTables(run, 'sampling', sampled, survey, features, settings),
    seed,
  );

  async function fitWithout(
    left: GroupedExample[],
    weights: number[],
    offsets = range(LEVELS).fill(0),
  ): Promise<AnomalyModel> {
    const isLeft = new Set(left);
    const kept = range(features.length).filter((index) => weights[index] > 0);
    const detectors = run.job.ordered(kept, async (index) => ({
      ...features[index],
      density: await fitters[index]((image) => !isLeft.has(sampled[image])),
      weight: weights[index],
    }));
    return { ...survey.reading, detectors: await Array.fromAsync(detectors), offsets };
  }

  // 2. Fit their densities without each fold, and weigh them by the simulated flaws that they show.
  const heldOutSets = splitIntoFolds(run, readable(run, examples));
  const folds: Fold[] = [];
  for (const heldOutSet of heldOutSets) {
    folds.push({
      examples: heldOutSet,
      model: await fitWithout(
        heldOutSet,
        features.map(() => 1),
      ),
    });
    run.progress('fitting folds', folds.length, heldOutSets.length);
  }
  const { weights, trusts } = weigh(features, await runTrials(run, folds, survey.size, seed));

  // 3. Put the levels on one scale, and choose the threshold.
  const scored = await scoreHeldOut(
    run,
    folds.map((fold) => ({ ...fold, model: weighted(fold.model, weights) })),
  );
  const scales = scalesOf(scored, trusts);
  const scoreOf = (levels: number[]) =>
    Math.max(...scales.map(({ gain, offset }, level) => gain * levels[level] + offset), MIN_SCORE);
  const { threshold, outliers, heldOut } = chooseThreshold(
    run.warn,
    scored.map(({ example, levels }) => ({ example, score: scoreOf(levels) })),
    falseRejectRate,
  );

  // 4. Fit again on all but the outliers, in units of the threshold.
  const model = await fitWithout(
    outliers,
    weights.map((weight, index) => (weight * scales[features[index].level].gain) / threshold),
    scales.map(({ offset }) => offset / threshold),
  );
  const good = readable(run, examples).filter((example) => !outliers.includes(example));
  const contrast = await learnContrast(run, good, survey);
  return {
    learned: { ...model, contrast, imageSize: survey.imageSize, goodLabels: classes },
    heldOut,
  };
}

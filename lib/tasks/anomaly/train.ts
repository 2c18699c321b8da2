// Learns from good images alone. Every choice is made on images that were held out of the fit.

import { HyperfeaturesError } from '../../base/errors.js';
import { range } from '../../base/matrix.js';
import { seedFor } from '../../base/random.js';
import { counted, percent } from '../../base/wording.js';
import type { GroupedExample } from '../../datasets/groups.js';
import type { Inputs } from '../../datasets/inputs.js';
import { type Example, nameOf } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import { learnCentres } from '../../learn/coder.js';
import { validationFolds } from '../../learn/folds.js';
import { type Shared, sharing, unpack } from '../../runtime/shared.js';
import type { Trained, TrainingOptions } from '../task.js';
import { type Fitter, fittersOf, sampleTables } from './densities.js';
import { goodExamples } from './examples.js';
import { LEVELS } from './features.js';
import { levelMaps, peakOf } from './maps.js';
import type { AnomalyModel, PlacedFeature } from './model.js';
import { countedPatches, planHigherLevels, planPatches } from './plan.js';
import { defineSceneOperation } from './scene.js';
import { type Survey, survey } from './survey.js';
import { imagesNeeded, outlierLimit, thresholdFor } from './threshold.js';
import { FLAWS_PER_COPY, spreadOf, type Trial, tryFlaws, weigh } from './weights.js';

interface Settings {
  falseRejectRate: number;
  seed: number;
  memory: number;
}

/** The most images that each step reads. The threshold is chosen on all of them. */
const MAX_IMAGES = { vocabulary: 24, densities: 600, flaws: 160 };

/** With fewer, holding one out would leave next to nothing to learn from. */
const MIN_IMAGES = 4;

/** The words that the higher levels count, and the megabytes of rows that they are learned from. */
const VOCABULARY = { words: 64, memory: 16 };

async function planFeatures(run: Run, examples: Example[], surveyed: Survey, seed: number) {
  const { reading, size } = surveyed;
  const patches = planPatches(size, reading.preparation);
  const tables = await sampleTables(
    run,
    'learning the vocabulary',
    examples,
    surveyed,
    countedPatches(patches, size),
    { seed, memory: VOCABULARY.memory },
  );
  const counted = await Array.fromAsync(tables, async ({ feature, rows }) => ({
    ...feature,
    vocabulary: await learnCentres(run.job, rows, VOCABULARY.words, seed),
  }));
  return [...patches, ...planHigherLevels(counted, size)];
}

/** A feature that training tries. */
interface Candidate {
  feature: PlacedFeature;
  fit: Fitter;
}

/** A model without weights, from some of the images. */
async function fitModel(
  run: Run,
  { reading }: Survey,
  candidates: Candidate[],
  isUsed: (image: number) => boolean,
): Promise<AnomalyModel> {
  const detectors = await Array.fromAsync(
    run.job.ordered(candidates, async ({ feature, fit }) => ({
      ...feature,
      density: await fit(isUsed),
      weight: 1,
    })),
  );
  return { ...reading, detectors, offsets: range(LEVELS).fill(0) };
}

/** Drops the detectors whose weight is zero. */
const weighted = (model: AnomalyModel, weights: number[]): AnomalyModel => ({
  ...model,
  detectors: model.detectors
    .map((detector, index) => ({ ...detector, weight: weights[index] }))
    .filter(({ weight }) => weight > 0),
});

/** A model, and the examples that it has not seen. */
interface Fold {
  model: AnomalyModel;
  examples: GroupedExample[];
}

/** A small set gets several flawed copies of each image, up to these totals. */
const TRIALS = { flaws: 400, pixels: 1e8 };

async function runTrials(run: Run, folds: Fold[], { size }: Survey, seed: number) {
  const each = Math.ceil(MAX_IMAGES.flaws / folds.length);
  const images = folds.flatMap(({ examples }) => examples.slice(0, each)).length;
  const copies = Math.ceil(
    Math.min(TRIALS.flaws / FLAWS_PER_COPY, TRIALS.pixels / (size.width * size.height)) / images,
  );
  const trials: Trial[][] = [];
  for (const [index, fold] of folds.entries()) {
    await sharing(fold.model, async (model) => {
      const settings = { model, copies, seed: seedFor(seed, 'flaws', index) };
      for await (const { value } of run.mapImages(
        undefined,
        tryFlaws,
        fold.examples.slice(0, each),
        settings,
      )) {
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
  (context, scene, { model }) => levelMaps(context, unpack(model), scene).map(peakOf),
);

async function scoreHeldOut(run: Run, folds: Fold[], weights: number[]) {
  const total = folds.flatMap(({ examples }) => examples).length;
  const scored: { example: GroupedExample; levels: number[] }[] = [];
  for (const { model: unweighted, examples } of folds) {
    await sharing(weighted(unweighted, weights), async (model) => {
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

/** The linear map that puts each level's scores on the scale of level 0's. */
function scalesOf(scored: { levels: number[] }[], trusts: number[]) {
  const spreads = range(LEVELS).map((level) => spreadOf(scored.map(({ levels }) => levels[level])));
  return spreads.map(({ median, spread }, level) => {
    const gain = (trusts[level] * spreads[0].spread) / spread;
    return { gain, offset: spreads[0].median - gain * median };
  });
}

const MAX_NAMED = 20;

function warnOfOutliers(run: Run, outliers: string[]): void {
  if (outliers.length === 0) return;
  const more = outliers.length > MAX_NAMED ? `, and ${outliers.length - MAX_NAMED} more` : '';
  run.warn(
    `Training left out ${counted(outliers.length, 'image')} unlike the others. Check for defects in ${outliers.slice(0, MAX_NAMED).join(', ')}${more}.`,
  );
}

function warnOfScarcity(run: Run, independent: number, images: number, rate: number): void {
  if (independent >= imagesNeeded(rate)) return;
  const unit = independent < images ? 'group' : 'good image';
  run.warn(
    `There are too few images to promise a false-reject rate of ${percent(rate)}: that takes ${counted(imagesNeeded(rate), unit)}, ` +
      `and ${independent} can promise only ${percent(1 / (independent + 1))}. The threshold is an estimate.`,
  );
}

function checkEnough(run: Run, images: number): void {
  if (images >= MIN_IMAGES) return;
  if (images === 0) throw run.noImages('train on');
  throw new HyperfeaturesError(
    'NO_IMAGES',
    `The task anomaly needs at least ${MIN_IMAGES} different good images, and the input has ${images}`,
  );
}

export async function trainAnomalies(
  run: Run,
  inputs: Inputs,
  settings: Settings,
  { classes }: TrainingOptions,
): Promise<Trained<AnomalyModel>> {
  const { falseRejectRate, seed } = settings;
  const listed = await goodExamples(run, inputs, seed, classes);
  const surveyed = await survey(run, listed);
  const readable = (some: GroupedExample[]) => {
    const skipped = new Set(run.skipped.map(({ input }) => input));
    return some.filter(({ image }) => !skipped.has(image));
  };

  const features = await planFeatures(
    run,
    readable(listed).slice(0, MAX_IMAGES.vocabulary),
    surveyed,
    seed,
  );
  const sampled = readable(listed).slice(0, MAX_IMAGES.densities);
  const tables = await sampleTables(run, 'sampling', sampled, surveyed, features, settings);
  const examples = readable(listed);
  checkEnough(run, examples.length);
  const candidates = (await fittersOf(run, tables, seed)).map((fit, index) => ({
    fit,
    feature: features[index],
  }));

  const assigned = validationFolds(
    run.warn,
    examples.map(({ group }) => ({ group, stratum: 0, shows: 'the good images' })),
  );
  const parts = [...Map.groupBy(examples, (_, index) => assigned[index]).values()];
  const fitWithout = (some: Candidate[], left: GroupedExample[]) => {
    const isLeft = new Set(left);
    return fitModel(run, surveyed, some, (image) => !isLeft.has(sampled[image]));
  };
  const folds: Fold[] = [];
  for (const part of parts) {
    run.progress(
      'fitting folds',
      folds.push({ examples: part, model: await fitWithout(candidates, part) }),
      parts.length,
    );
  }

  const { weights, trusts } = weigh(features, await runTrials(run, folds, surveyed, seed));
  const scored = await scoreHeldOut(run, folds, weights);
  const scales = scalesOf(scored, trusts);
  const ranked = scored
    .map(({ example, levels }) => ({
      example,
      score: Math.max(
        ...scales.map(({ gain, offset }, level) => gain * levels[level] + offset),
        1e-6,
      ),
    }))
    .sort((a, b) => b.score - a.score);
  const limit = outlierLimit(ranked.map(({ score }) => score));
  const outliers = ranked.filter(({ score }) => score > limit).map(({ example }) => example);
  const good = ranked.slice(outliers.length);
  const independent = new Set(good.map(({ example }) => example.group ?? example)).size;
  const threshold = thresholdFor(
    good.map(({ score }) => score),
    independent,
    falseRejectRate,
  );
  if (process.env.AD)
    console.error(
      ranked
        .slice(0, 12)
        .map(({ score }) => (score / threshold).toFixed(2))
        .join(' '),
      'limit',
      limit / threshold,
      'median',
      ranked[ranked.length >> 1].score / threshold,
    );
  const names = outliers.map((example) => nameOf(example, 0));
  warnOfOutliers(run, names);
  warnOfScarcity(run, independent, good.length, falseRejectRate);

  const kept = range(features.length).filter((index) => weights[index] > 0);
  const model = await fitWithout(
    kept.map((index) => candidates[index]),
    outliers,
  );
  return {
    learned: {
      ...weighted(
        model,
        kept.map((index) => (weights[index] * scales[features[index].level].gain) / threshold),
      ),
      offsets: scales.map(({ offset }) => offset / threshold),
      imageSize: surveyed.imageSize,
    },
    heldOut: {
      images: good.length,
      falseRejectRate: good.filter(({ score }) => score > threshold).length / good.length,
      outliers: names,
    },
  };
}

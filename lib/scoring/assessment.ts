// From scored rows to the figures of `evaluate`, with bootstrap intervals over the images.

import { type Matrix, mean, meanOfKnown, quantile, range, rowOf, sum } from '../base/matrix.js';
import { Random, seedFor } from '../base/random.js';
import { decide } from '../learn/calibration.js';
import {
  BACKGROUND,
  binaryLabels,
  classesOfRow,
  type Labels,
  rowsOfClasses,
} from '../learn/labels.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { sharedCopy } from '../runtime/shared.js';
import {
  type Decisions,
  type Ranking,
  type RankingFigures,
  rank,
  rankingFigures,
  subsetAccuracy,
  tally,
} from './metrics.js';

/** The scores of a test set: a row for each image, region or patch. All in shared memory. */
export interface Scored extends Labels {
  classes: string[];
  hasBackground: boolean;
  /** The index of each row's image. */
  images: Int32Array;
  /** [rows x classes] */
  scores: Matrix;
  /** The same from the classifiers that use levels 0 to d, for each d. */
  byDepth: Matrix[];
}

/** Rates are fractions. A mean is over the classes that the test set has, and null if none. */
export interface Figures {
  /** For a multi-label model: the share of the images whose labels are all right. */
  accuracy: number;
  /** For regions and patches, the background counts as a class. */
  meanClassAccuracy: number;
  /** 1 - the area under the ROC curve. */
  meanMissRate: number | null;
  meanEqualErrorHitRate: number | null;
  meanAveragePrecision: number | null;
  /** For a multi-label model: the mean F1 of the classes that any image has or was given. */
  macroF1?: number;
  /** For a multi-label model: the F1 of all the labels together. */
  microF1?: number;
}

export interface ClassFigures extends Partial<RankingFigures> {
  label: string;
  /** The images, regions or patches that have the label. */
  count: number;
  /** The share of them that were given it. */
  accuracy?: number;
  /** For a multi-label model: the share of the images that were given it that have it. */
  precision?: number;
  f1?: number;
}

export interface Assessment extends Figures {
  /** 95% intervals, from resampling the images. */
  intervals: { [Name in keyof Figures]: [number, number] | null };
  classes: ClassFigures[];
  /** counts[i][j] rows of labels[i] were given labels[j]. */
  confusion: { labels: string[]; counts: number[][] };
  /** The figures when every class uses only the first `levels` levels. */
  byLevels: ({ levels: number; missRates: (number | null)[] } & Pick<
    Figures,
    'meanMissRate' | 'meanEqualErrorHitRate' | 'meanAveragePrecision'
  >)[];
}

/** The classes that a row of a test set is given. */
export const givenClasses = (
  { scores, hasBackground, labelSets }: Omit<Scored, 'byDepth'>,
  row: number,
) => decide(rowOf(scores, row), { hasBackground, isMultiLabel: labelSets !== undefined });

const rankClass = defineOperation(
  import.meta.url,
  'rank',
  (_, input: Pick<Scored, 'scores' | 'images'> & { target: number; rows: Int32Array }): Ranking => {
    const { scores, images, target } = input;
    const labels = binaryLabels(input.rows, scores.rows);
    const column = new Float32Array(scores.rows).map(
      (_, row) => scores.data[row * scores.cols + target],
    );
    const { positives, negatives, corners } = rank(
      column,
      (row) => labels[row] !== BACKGROUND,
      images,
    );
    return {
      positives: sharedCopy(positives),
      negatives: sharedCopy(negatives),
      corners: sharedCopy(corners),
    };
  },
);

/** Ranks the rows of a test set for each column of `scores`. Their units are their images. */
export const rankClasses = (job: Job, scored: Scored, scores: Matrix) =>
  job.all(
    rankClass,
    rowsOfClasses(scored, scores.cols).map((rows, target) => ({
      scores,
      images: scored.images,
      target,
      rows,
    })),
  );

/** The decisions and the confusion matrix. The background's index comes after the classes. */
const decideAll = defineOperation(import.meta.url, 'decide', (_, scored: Scored) => {
  const background = scored.classes.length;
  const size = background + Number(scored.hasBackground);
  const counts = range(size).map(() => new Array<number>(size).fill(0));
  const [truth, guesses, units]: number[][] = [[], [], []];
  for (const [row, image] of scored.images.entries()) {
    const [own, given] = [classesOfRow(scored, row), givenClasses(scored, row)].map((classes) =>
      scored.hasBackground && classes.length === 0 ? [background] : classes,
    );
    for (const label of own) for (const guess of given) counts[label][guess]++;
    const pairs = scored.labelSets
      ? [...new Set([...own, ...given])].map((one) =>
          [own, given].map((side) => (side.includes(one) ? one : background)),
        )
      : [[own[0], given[0]]];
    for (const [label, guess] of pairs) {
      truth.push(label);
      guesses.push(guess);
      units.push(image);
    }
  }
  const shared = (values: number[]) => sharedCopy(Int32Array.from(values));
  return {
    decisions: { truth: shared(truth), guesses: shared(guesses), units: shared(units) },
    counts,
  };
});

interface Ranked extends Decisions {
  rankings: Ranking[];
  images: number;
  isMultiLabel: boolean;
}

function figuresOf(input: Ranked, weights: Float32Array) {
  const { rankings, isMultiLabel } = input;
  const tallied = tally(input, weights, rankings.length + 1);
  // For multi-label rows the background is no class, and only marks a label that is absent.
  const [counts, given, right] = [tallied.counts, tallied.given, tallied.right].map((totals) =>
    isMultiLabel ? totals.subarray(0, -1) : totals,
  );
  const ranked = rankings.map((ranking) => rankingFigures(ranking, weights));
  const meanOf = (name: keyof RankingFigures) => meanOfKnown(ranked.map((one) => one?.[name]));
  const recalls = right.map((hits, label) => hits / counts[label]);
  const f1s = right.map((hits, label) => (2 * hits) / (counts[label] + given[label]));
  const figures: Figures = {
    accuracy: isMultiLabel ? subsetAccuracy(input, weights) : sum(right) / sum(counts),
    meanClassAccuracy: mean(recalls.filter(Number.isFinite)),
    meanMissRate: meanOf('missRate'),
    meanEqualErrorHitRate: meanOf('equalErrorHitRate'),
    meanAveragePrecision: meanOf('averagePrecision'),
    ...(isMultiLabel && {
      macroF1: mean(f1s.filter(Number.isFinite)),
      microF1: (2 * sum(right)) / (sum(counts) + sum(given)),
    }),
  };
  const classes = Array.from(counts, (count, label) => ({
    count,
    ...(count > 0 && { accuracy: recalls[label] }),
    ...(isMultiLabel && given[label] > 0 && { precision: right[label] / given[label] }),
    ...(isMultiLabel && count + given[label] > 0 && { f1: f1s[label] }),
    ...ranked[label],
  }));
  return { figures, classes };
}

const measure = defineOperation(import.meta.url, 'measure', (_, input: Ranked) =>
  figuresOf(input, new Float32Array(input.images).fill(1)),
);

/** Whole images are resampled, because the regions of one are not independent. */
const resample = defineOperation(
  import.meta.url,
  'resample',
  (_, input: Ranked & { turns: number[] }) => {
    const count = input.images;
    return input.turns.map((turn) => {
      const random = new Random(seedFor(0, turn));
      const draws = new Float32Array(count);
      for (let draw = 0; draw < count; draw++) draws[random.below(count)]++;
      return figuresOf(input, draws).figures;
    });
  },
);

/** A resample costs a step for each score. Above this many scores, fewer resamples keep it to seconds. */
const LARGE_TEST_SET = 2e5;
const RESAMPLES = { usual: 1000, large: 200 };

/** The steps of one operation: some tens of milliseconds. */
const MAX_OPERATION_COST = 5e6;

async function intervalsOf(
  job: Job,
  input: Ranked,
  rows: number,
): Promise<Assessment['intervals']> {
  const cost = rows * (input.rankings.length + 1);
  const turns = range(cost > LARGE_TEST_SET ? RESAMPLES.large : RESAMPLES.usual);
  const step = Math.ceil(MAX_OPERATION_COST / cost);
  const batches = range(Math.ceil(turns.length / step)).map((batch) => ({
    ...input,
    turns: turns.slice(batch * step, (batch + 1) * step),
  }));
  const samples = (await job.all(resample, batches)).flat();
  const entries = (Object.keys(samples[0]) as (keyof Figures)[]).map((name) => {
    const values = samples.map((sample) => sample[name] ?? Number.NaN).filter(Number.isFinite);
    return [name, values.length > 0 ? [quantile(values, 0.025), quantile(values, 0.975)] : null];
  });
  return Object.fromEntries(entries);
}

export async function assess(job: Job, scored: Scored): Promise<Assessment> {
  const { decisions, counts } = await job.run(decideAll, scored);
  const rankedBy = async (scores: Matrix): Promise<Ranked> => ({
    ...decisions,
    rankings: await rankClasses(job, scored, scores),
    images: scored.images[scored.images.length - 1] + 1,
    isMultiLabel: scored.labelSets !== undefined,
  });
  const ranked = await rankedBy(scored.scores);
  const { figures, classes } = await job.run(measure, ranked);

  const byLevels: Assessment['byLevels'] = [];
  for (const [depth, scores] of scored.byDepth.entries()) {
    const limited = await job.run(measure, await rankedBy(scores));
    const { meanMissRate, meanEqualErrorHitRate, meanAveragePrecision } = limited.figures;
    const missRates = scored.classes.map((_, label) => limited.classes[label].missRate ?? null);
    byLevels.push({
      levels: depth + 1,
      meanMissRate,
      meanEqualErrorHitRate,
      meanAveragePrecision,
      missRates,
    });
  }

  const labels = scored.hasBackground ? [...scored.classes, 'background'] : scored.classes;
  return {
    ...figures,
    intervals: await intervalsOf(job, ranked, scored.scores.rows),
    classes: labels.map((label, index) => ({ label, ...classes[index] })),
    confusion: { labels, counts },
    byLevels,
  };
}

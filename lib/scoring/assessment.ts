// From scored rows to the figures of `evaluate`, with bootstrap intervals over the images.

import { argMax, type Matrix, mean, range, rowOf, sum } from '../base/matrix.js';
import { Random, seedFor } from '../base/random.js';
import { BACKGROUND } from '../learn/labels.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { sharedCopy } from '../runtime/shared.js';
import {
  type Decisions,
  type Ranking,
  type RankingFigures,
  rank,
  rankingFigures,
  tally,
} from './metrics.js';

/** The scores of a test set: a row for each image, region or patch. All in shared memory. */
export interface Scored {
  classes: string[];
  hasBackground: boolean;
  /** A class's index, or BACKGROUND. */
  labels: Int32Array;
  /** The index of each row's image. */
  images: Int32Array;
  /** [rows x classes] */
  scores: Matrix;
  /** The same from the classifiers that use levels 0 to d, for each d. */
  byDepth: Matrix[];
}

/** Rates are fractions. A mean is over the classes that the test set has, and null if none. */
export interface Figures {
  accuracy: number;
  /** For regions and patches, the background counts as a class. */
  meanClassAccuracy: number;
  /** 1 - the area under the ROC curve. */
  meanMissRate: number | null;
  meanEqualErrorHitRate: number | null;
  meanAveragePrecision: number | null;
}

export interface ClassFigures extends Partial<RankingFigures> {
  label: string;
  /** The images, regions or patches that have the label. */
  count: number;
  /** The share of them that were given it. */
  accuracy?: number;
}

export interface Assessment extends Figures {
  /** 95% intervals, from resampling the images. */
  intervals: Record<keyof Figures, [number, number] | null>;
  classes: ClassFigures[];
  /** counts[i][j] rows of labels[i] were given labels[j]. */
  confusion: { labels: string[]; counts: number[][] };
  /** The figures when every class uses only the first `levels` levels. */
  byLevels: ({ levels: number; missRates: (number | null)[] } & Omit<
    Figures,
    'accuracy' | 'meanClassAccuracy'
  >)[];
}

/** The class with the best score, or the background if no score is positive. */
export function decide(scores: ArrayLike<number>, hasBackground: boolean): number {
  const best = argMax(scores);
  return hasBackground && scores[best] <= 0 ? BACKGROUND : best;
}

const rankClass = defineOperation(
  import.meta.url,
  'rank',
  (_, input: Pick<Scored, 'scores' | 'labels' | 'images'> & { target: number }): Ranking => {
    const { scores, labels, images, target } = input;
    const column = new Float32Array(scores.rows).map(
      (_, row) => scores.data[row * scores.cols + target],
    );
    const { positives, negatives, corners } = rank(column, (row) => labels[row] === target, images);
    return {
      positives: sharedCopy(positives),
      negatives: sharedCopy(negatives),
      corners: sharedCopy(corners),
    };
  },
);

/** Ranks the rows of a test set for each column of `scores`. Their units are their images. */
export const rankClasses = (job: Job, { labels, images }: Scored, scores: Matrix) =>
  job.all(
    rankClass,
    range(scores.cols).map((target) => ({ scores, labels, images, target })),
  );

/** True and given labels as indices into the classes, with the background after them. */
const decideAll = defineOperation(
  import.meta.url,
  'decide',
  (_, { scores, labels, hasBackground }: Scored) => {
    const place = (label: number) => (label === BACKGROUND ? scores.cols : label);
    const truth = labels.map(place);
    const guesses = labels.map((_, row) => place(decide(rowOf(scores, row), hasBackground)));
    const size = scores.cols + Number(hasBackground);
    const counts = range(size).map(() => new Array<number>(size).fill(0));
    for (const [row, label] of truth.entries()) counts[label][guesses[row]]++;
    return { truth: sharedCopy(truth), guesses: sharedCopy(guesses), counts };
  },
);

interface Judged extends Decisions {
  rankings: Ranking[];
}

const countImages = ({ units }: Judged) => units[units.length - 1] + 1;

function figuresOf(judged: Judged, weights: Float32Array) {
  const { rankings } = judged;
  const { counts, right } = tally(judged, weights, rankings.length + 1);
  const ranked = rankings.map((ranking) => rankingFigures(ranking, weights));
  const known = ranked.filter((figures) => figures !== undefined);
  const meanOf = (name: keyof RankingFigures) =>
    known.length > 0 ? mean(known.map((figures) => figures[name])) : null;
  const figures: Figures = {
    accuracy: sum(right) / sum(counts),
    meanClassAccuracy: mean(
      right.map((hits, label) => hits / counts[label]).filter(Number.isFinite),
    ),
    meanMissRate: meanOf('missRate'),
    meanEqualErrorHitRate: meanOf('equalErrorHitRate'),
    meanAveragePrecision: meanOf('averagePrecision'),
  };
  return { figures, ranked };
}

const measure = defineOperation(import.meta.url, 'measure', (_, judged: Judged) =>
  figuresOf(judged, new Float32Array(countImages(judged)).fill(1)),
);

/** Whole images are resampled, because the regions of one are not independent. */
const resample = defineOperation(
  import.meta.url,
  'resample',
  (_, input: Judged & { turns: number[] }) => {
    const count = countImages(input);
    return input.turns.map((turn) => {
      const random = new Random(seedFor(0, turn));
      const draws = new Float32Array(count);
      for (let draw = 0; draw < count; draw++) draws[random.below(count)]++;
      return figuresOf(input, draws).figures;
    });
  },
);

async function intervalsOf(job: Job, judged: Judged): Promise<Assessment['intervals']> {
  const cost = judged.truth.length * (judged.rankings.length + 1);
  const turns = range(cost > 2e5 ? 200 : 1000);
  const step = Math.ceil(5e6 / cost);
  const batches = range(Math.ceil(turns.length / step)).map((batch) => {
    return { ...judged, turns: turns.slice(batch * step, (batch + 1) * step) };
  });
  const samples = (await job.all(resample, batches)).flat();
  const entries = (Object.keys(samples[0]) as (keyof Figures)[]).map((name) => {
    const values = Float64Array.from(samples.map((sample) => sample[name] ?? Number.NaN));
    const sorted = values.filter(Number.isFinite).sort();
    const at = (share: number) => sorted[Math.round(share * (sorted.length - 1))];
    return [name, sorted.length > 0 ? [at(0.025), at(0.975)] : null];
  });
  return Object.fromEntries(entries);
}

export async function assess(job: Job, scored: Scored): Promise<Assessment> {
  const { truth, guesses, counts } = await job.run(decideAll, scored);
  const judge = async (scores: Matrix): Promise<Judged> => {
    const rankings = await rankClasses(job, scored, scores);
    return { truth, guesses, units: scored.images, rankings };
  };
  const judged = await judge(scored.scores);
  const { figures, ranked } = await job.run(measure, judged);

  const byLevels: Assessment['byLevels'] = [];
  for (const [depth, scores] of scored.byDepth.entries()) {
    const limited = await job.run(measure, await judge(scores));
    const { accuracy: _, meanClassAccuracy: __, ...means } = limited.figures;
    byLevels.push({
      levels: depth + 1,
      ...means,
      missRates: limited.ranked.map((one) => one?.missRate ?? null),
    });
  }

  const labels = scored.hasBackground ? [...scored.classes, 'background'] : scored.classes;
  const classes = labels.map((label, index) => {
    const count = sum(counts[index]);
    return {
      label,
      count,
      ...(count > 0 && { accuracy: counts[index][index] / count }),
      ...ranked[index],
    };
  });
  return {
    ...figures,
    intervals: await intervalsOf(job, judged),
    classes,
    confusion: { labels, counts },
    byLevels,
  };
}

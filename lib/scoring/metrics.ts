// The figures of an evaluation. Every function takes a weight for each unit (an image, or else a
// row), so that one sort of the scores serves every resample of the bootstrap.

import { sum } from '../base/matrix.js';

/** One class's rows by falling score, each given as its unit. */
export interface Ranking {
  positives: Int32Array;
  negatives: Int32Array;
  /** For each corner of the ROC curve, how many positives and then negatives lie above it. */
  corners: Int32Array;
}

/** A float32 leaves the last 29 bits of a double free. With its row there, it needs no comparator. */
function rowsByScore(scores: Float32Array): Int32Array {
  const keys = new Float64Array(scores);
  const words = new Int32Array(keys.buffer);
  for (let row = 0; row < keys.length; row++) words[2 * row] |= row;
  keys.sort().reverse();
  return new Int32Array(keys.length).map((_, place) => words[2 * place] & (2 ** 29 - 1));
}

/** `scores` are finite. */
export function rank(
  scores: Float32Array,
  isPositive: (row: number) => boolean,
  units?: Int32Array,
): Ranking {
  const rows = rowsByScore(scores);
  const [positives, negatives, corners]: number[][] = [[], [], []];
  for (let place = 0; place < rows.length; place++) {
    const row = rows[place];
    (isPositive(row) ? positives : negatives).push(units ? units[row] : row);
    if (scores[rows[place + 1]] === scores[row]) continue;
    // A run of negatives is one straight stretch of every curve, so only its end is kept.
    const isRun = corners.length >= 4 && corners[corners.length - 4] === positives.length;
    if (isRun) corners[corners.length - 1] = negatives.length;
    else corners.push(positives.length, negatives.length);
  }
  return {
    positives: new Int32Array(positives),
    negatives: new Int32Array(negatives),
    corners: new Int32Array(corners),
  };
}

/** For each corner, the weight of the hits and then of the false alarms above it. */
function weighCorners({ positives, negatives, corners }: Ranking, weights: Float32Array) {
  const sums = new Float64Array(corners.length);
  let [hits, alarms, positive, negative] = [0, 0, 0, 0];
  for (let at = 0; at < corners.length; at += 2) {
    for (const end = corners[at]; positive < end;) hits += weights[positives[positive++]];
    for (const end = corners[at + 1]; negative < end;) alarms += weights[negatives[negative++]];
    sums[at] = hits;
    sums[at + 1] = alarms;
  }
  return { sums, positives: hits, negatives: alarms };
}

export interface RankingFigures {
  /** 1 - the area under the ROC curve. */
  missRate: number;
  /** The hit rate where the ROC curve crosses misses = false alarms. */
  equalErrorHitRate: number;
  /** The mean precision at the positives, without interpolation. */
  averagePrecision: number;
}

/** Undefined if the class has no positive row, or no negative one. */
export function rankingFigures(
  ranking: Ranking,
  weights: Float32Array,
): RankingFigures | undefined {
  const { sums, positives, negatives } = weighCorners(ranking, weights);
  if (positives === 0 || negatives === 0) return undefined;
  let [missRate, equalErrorHitRate, averagePrecision] = [0, 0, 0];
  let [lastHit, lastAlarm] = [0, 0];
  for (let at = 0; at < sums.length; at += 2) {
    const hit = sums[at] / positives;
    const alarm = sums[at + 1] / negatives;
    missRate += (alarm - lastAlarm) * (1 - (hit + lastHit) / 2);
    if (hit > lastHit) averagePrecision += ((hit - lastHit) * sums[at]) / (sums[at] + sums[at + 1]);
    if (lastHit + lastAlarm < 1 && hit + alarm >= 1) {
      const along = (1 - lastHit - lastAlarm) / (hit + alarm - lastHit - lastAlarm);
      equalErrorHitRate = lastHit + along * (hit - lastHit);
    }
    lastHit = hit;
    lastAlarm = alarm;
  }
  return { missRate, equalErrorHitRate, averagePrecision };
}

export interface CurvePoint {
  falseAlarmRate: number;
  hitRate: number;
  precision: number;
}

/** The smallest steps that a plot shows: a share of a linear axis, and a ratio on a logarithmic one. */
const VISIBLE_STEP = { linear: 0.01, logarithmic: 0.05 };

/** The operating points, thinned to those that a linear or a logarithmic plot can tell apart. */
export function curveOf({ positives, negatives, corners }: Ranking): CurvePoint[] {
  const points: CurvePoint[] = [];
  let last = { hits: -1, alarms: -1 };
  for (let at = 0; at < corners.length; at += 2) {
    const [hits, alarms] = [corners[at], corners[at + 1]];
    const { linear, logarithmic } = VISIBLE_STEP;
    const hitsGap = Math.min(
      linear * positives.length,
      logarithmic * (positives.length - last.hits),
    );
    const isNew = hits - last.hits > hitsGap || alarms > (1 + logarithmic) * last.alarms;
    if (!isNew && at + 2 < corners.length) continue;
    last = { hits, alarms };
    points.push({
      falseAlarmRate: alarms / negatives.length,
      hitRate: hits / positives.length,
      precision: hits / (hits + alarms),
    });
  }
  return points;
}

/**
 * Pairs of a true label and a given one, each with its unit. A row makes one pair. A multi-label row
 * makes one for each class that it has or was given, with the background on any side that lacks it.
 */
export interface Decisions {
  truth: Int32Array;
  guesses: Int32Array;
  units: Int32Array;
}

/** For each of so many labels, the weight of the pairs that have it, that were given it, and both. */
export function tally({ truth, guesses, units }: Decisions, weights: Float32Array, labels: number) {
  const [counts, given, right] = [0, 1, 2].map(() => new Float64Array(labels));
  for (let pair = 0; pair < truth.length; pair++) {
    const weight = weights[units[pair]];
    counts[truth[pair]] += weight;
    given[guesses[pair]] += weight;
    right[truth[pair]] += Number(guesses[pair] === truth[pair]) * weight;
  }
  return { counts, given, right };
}

/** The share of the units' weight that has no wrong pair. */
export function subsetAccuracy(
  { truth, guesses, units }: Decisions,
  weights: Float32Array,
): number {
  const right = weights.slice();
  for (let pair = 0; pair < truth.length; pair++)
    if (truth[pair] !== guesses[pair]) right[units[pair]] = 0;
  return sum(right) / sum(weights);
}

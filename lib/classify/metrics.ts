// The figures of an evaluation. Every function takes a weight for each row, so that one sort of
// the scores serves every resample of the bootstrap.

/** One class's rows by falling score. */
export interface Ranking {
  rows: Int32Array;
  /** For each rank: whether the row is of the class (1), and whether its score is the last of a tie (2). */
  flags: Uint8Array;
}

const [POSITIVE, ENDS_TIE] = [1, 2];

export function rank(scores: Float32Array, isPositive: (row: number) => boolean): Ranking {
  const rows = Int32Array.from(scores.keys()).sort((a, b) => scores[b] - scores[a]);
  const flags = Uint8Array.from(
    rows,
    (row, place) =>
      (isPositive(row) ? POSITIVE : 0) + (scores[rows[place + 1]] === scores[row] ? 0 : ENDS_TIE),
  );
  return { rows, flags };
}

/** Visits each threshold, from the highest, with the weights of the hits and false alarms above it. */
function sweep(
  { rows, flags }: Ranking,
  weights: Float32Array,
  visit: (hits: number, alarms: number) => void,
) {
  let hits = 0;
  let alarms = 0;
  for (let place = 0; place < rows.length; place++) {
    if (flags[place] & POSITIVE) hits += weights[rows[place]];
    else alarms += weights[rows[place]];
    if (flags[place] & ENDS_TIE && hits + alarms > 0) visit(hits, alarms);
  }
  return { positives: hits, negatives: alarms };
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
  const { positives, negatives } = sweep(ranking, weights, () => {});
  if (positives === 0 || negatives === 0) return undefined;
  const figures = { missRate: 0, equalErrorHitRate: 0, averagePrecision: 0 };
  let [lastHit, lastAlarm] = [0, 0];
  sweep(ranking, weights, (hits, alarms) => {
    const [hit, alarm] = [hits / positives, alarms / negatives];
    figures.missRate += (alarm - lastAlarm) * (1 - (hit + lastHit) / 2);
    figures.averagePrecision += ((hit - lastHit) * hits) / (hits + alarms);
    if (lastHit + lastAlarm < 1 && hit + alarm >= 1) {
      const along = (1 - lastHit - lastAlarm) / (hit + alarm - lastHit - lastAlarm);
      figures.equalErrorHitRate = lastHit + along * (hit - lastHit);
    }
    lastHit = hit;
    lastAlarm = alarm;
  });
  return figures;
}

export interface CurvePoint {
  falseAlarmRate: number;
  hitRate: number;
  precision: number;
}

/** The operating points, thinned to those that a linear or a logarithmic plot can tell apart. */
export function curveOf(ranking: Ranking, weights: Float32Array): CurvePoint[] {
  const { positives, negatives } = sweep(ranking, weights, () => {});
  const points: CurvePoint[] = [];
  let last = { hits: -1, alarms: -1 };
  sweep(ranking, weights, (hits, alarms) => {
    const hitsGap = Math.min(0.01 * positives, 0.05 * (positives - last.hits));
    const isNew = hits - last.hits > hitsGap || alarms > 1.05 * last.alarms;
    if (!isNew && hits + alarms < positives + negatives) return;
    last = { hits, alarms };
    points.push({
      falseAlarmRate: alarms / negatives,
      hitRate: hits / positives,
      precision: hits / (hits + alarms),
    });
  });
  return points;
}

/** For each of `labels` true labels, the weight of its rows and of those that were judged rightly. */
export function tally(
  truth: Int32Array,
  guesses: Int32Array,
  weights: Float32Array,
  labels: number,
) {
  const counts = new Float64Array(labels);
  const right = new Float64Array(labels);
  for (let row = 0; row < truth.length; row++) {
    counts[truth[row]] += weights[row];
    if (guesses[row] === truth[row]) right[truth[row]] += weights[row];
  }
  return { counts, right };
}

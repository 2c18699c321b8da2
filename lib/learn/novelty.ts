// Novelty detection against a bank of ordinary rows. A row x is novel if either test says so:
//
//   isolation   |x - m|² / s is high. m is the mean of x's nearest rows in the bank, and s their mean
//               spread, so that sparse parts of the bank are as tolerant as dense ones.
//   clearance   (squared distance to the nearest known outlier) / (that to the nearest row) is low.
//
// Both thresholds come from the bank itself, with each row's own group left out.

import {
  addColumnSums,
  asRow,
  type Matrix,
  mean,
  quantile,
  range,
  rowOf,
  takeRows,
  zeros,
} from '../base/matrix.js';
import type { Context } from '../runtime/context.js';

export interface NoveltyDetector {
  bank: Matrix;
  /** Each row's mean squared distance to its nearest rows. */
  spreads: Float32Array;
  maxIsolation: number;
  /** The known outliers. They have only the first columns, and are compared on those. */
  outliers?: Matrix;
  minClearance: number;
}

// These were chosen on training images: KTH-TIPS with one scale left out, against other sets' images.
const NEIGHBOURS = { mean: 3, spread: 10 };
const ISOLATION = { quantile: 0.95, margin: 1.4 };
const CLEARANCE = { quantile: 0.01, enough: 2 };

/** A few rows give a rough quantile, so the margin grows by this over their number. */
const SMALL_BANK_MARGIN = 4;

/** Added to every spread, as a share of their median, so that near copies do not make one zero. */
const SPREAD_FLOOR = 0.02;

/** Less than any real squared distance between rows of about unit length. */
const TINY = 1e-6;

/** The indices of the `count` least finite distances, nearest first. */
function nearest(distances: Float32Array, count: number): number[] {
  const found: number[] = [];
  for (let row = 0, limit = Number.POSITIVE_INFINITY; row < distances.length; row++) {
    if (!(distances[row] < limit)) continue;
    found.splice(found.findLastIndex((other) => distances[other] <= distances[row]) + 1, 0, row);
    if (found.length > count) found.pop();
    if (found.length === count) limit = distances[found[count - 1]];
  }
  return found;
}

function distancesTo({ backend }: Context, rows: Matrix, row: Float32Array): Float32Array {
  const distances = new Float32Array(rows.rows);
  backend.squaredDistances(asRow(row.subarray(0, rows.cols)), rows, distances);
  return distances;
}

/** `distances` are the row's to the bank. */
function measure(
  context: Context,
  { bank, spreads, outliers }: Pick<NoveltyDetector, 'bank' | 'spreads' | 'outliers'>,
  row: Float32Array,
  distances: Float32Array,
) {
  const neighbours = nearest(distances, NEIGHBOURS.mean);
  const total = new Float32Array(bank.cols);
  addColumnSums(takeRows(bank, neighbours), total);
  const [residual] = distancesTo(
    context,
    asRow(total.map((value) => value / neighbours.length)),
    row,
  );
  const toOutlier = outliers ? Math.min(...distancesTo(context, outliers, row)) : Number.MAX_VALUE;
  return {
    isolation: residual / mean(neighbours.map((other) => spreads[other])),
    clearance: toOutlier / (distances[neighbours[0]] + TINY),
  };
}

export function isNovel(context: Context, detector: NoveltyDetector, row: Float32Array): boolean {
  const { isolation, clearance } = measure(
    context,
    detector,
    row,
    distancesTo(context, detector.bank, row),
  );
  return isolation > detector.maxIsolation || clearance < detector.minClearance;
}

/** The bank has at least two rows. `groups` has each one's group, if it has one. */
export function learnNovelty(
  context: Context,
  bank: Matrix,
  groups: (string | undefined)[],
  outliers?: Matrix,
): NoveltyDetector {
  const rows = range(bank.rows);
  // A single group would leave a row nothing to be compared with.
  const keys = new Set(groups).size > 1 ? groups.map((group, row) => group ?? row) : rows;
  const members = Map.groupBy(rows, (row) => keys[row]);
  const all = zeros(bank.rows, bank.rows);
  context.backend.squaredDistances(bank, bank, all.data);
  const distances = rows.map((row) => rowOf(all, row));
  for (const row of rows) {
    for (const other of members.get(keys[row]) ?? [])
      distances[row][other] = Number.POSITIVE_INFINITY;
  }

  const raw = distances.map((own) =>
    mean(nearest(own, NEIGHBOURS.spread).map((other) => own[other])),
  );
  const floor = SPREAD_FLOOR * quantile(raw, 0.5) + TINY;
  const parts = { bank, spreads: Float32Array.from(raw, (spread) => spread + floor), outliers };
  const measured = rows.map((row) => measure(context, parts, rowOf(bank, row), distances[row]));
  const margin = ISOLATION.margin + SMALL_BANK_MARGIN / bank.rows;
  return {
    ...parts,
    maxIsolation:
      margin *
      quantile(
        measured.map(({ isolation }) => isolation),
        ISOLATION.quantile,
      ),
    // Where the bank's own rows are like the outliers, as calm sea is like a blank, so may others be.
    minClearance: Math.min(
      CLEARANCE.enough,
      quantile(
        measured.map(({ clearance }) => clearance),
        CLEARANCE.quantile,
      ),
    ),
  };
}

// Greedy k-means++ (Arthur and Vassilvitskii): each new centre is the best of a few rows, drawn
// with probability proportional to their squared distance from the centres so far.

import { type Matrix, type Rows, sum, takeRows, toDense } from '../base/matrix.js';
import { Random, seedFor } from '../base/random.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { sharedFloats, sharedMatrix, stackRows } from '../runtime/shared.js';

/** Every centre costs a pass over the rows, so seeding runs on a subsample of this size. */
const ROWS_PER_CENTRE = 16;
/** The smallest subsample, so that seeding still finds small clusters. */
const MIN_ROWS = 4096;

/** The multiply-adds in one operation. Seeding is split up so that an abort takes effect soon. */
const MAX_OPERATION_COST = 1e8;

/** The candidates for each centre: 2 + ln k, as in scikit-learn. */
const trialsFor = (centres: number) => 2 + Math.floor(Math.log(centres));

const subsample = defineOperation(
  import.meta.url,
  'subsample',
  (_, { rows, count, seed }: { rows: Rows; count: number; seed: number }) =>
    stackRows([takeRows(rows, new Random(seed).choose(count, rows.rows))]),
);

/** A row drawn in proportion to its weight; uniformly if all are zero. */
function draw(weights: Float32Array, total: number, random: Random): number {
  if (!(total > 0 && Number.isFinite(total))) return random.below(weights.length);
  let rest = random.next() * total;
  let row = 0;
  while (row < weights.length - 1 && rest >= weights[row]) rest -= weights[row++];
  return row;
}

interface Seeding {
  rows: Rows;
  centres: Matrix;
  /** Each row's squared distance from the nearest centre so far. */
  closest: Float32Array;
  seed: number;
}

const addCentres = defineOperation(
  import.meta.url,
  'add centres',
  (context, { rows, centres, closest, seed, from, to }: Seeding & { from: number; to: number }) => {
    for (let centre = from; centre < to; centre++) {
      const random = new Random(seedFor(seed, centre));
      const total = sum(closest);
      const trials = centre === 0 ? 1 : trialsFor(centres.rows);
      const drawn = Array.from({ length: trials }, () => draw(closest, total, random));
      const candidates = toDense(takeRows(rows, drawn));
      const distances = context.floats('distances', trials * rows.rows);
      context.backend.squaredDistances(candidates, rows, distances);

      let best = { trial: 0, inertia: Number.POSITIVE_INFINITY };
      for (let trial = 0; trial < trials; trial++) {
        let inertia = 0;
        for (let row = 0, at = trial * rows.rows; row < rows.rows; row++, at++) {
          distances[at] = Math.min(distances[at], closest[row]);
          inertia += distances[at];
        }
        if (inertia < best.inertia) best = { trial, inertia };
      }
      const start = best.trial * rows.cols;
      centres.data.set(candidates.data.subarray(start, start + rows.cols), centre * rows.cols);
      closest.set(distances.subarray(best.trial * rows.rows, (best.trial + 1) * rows.rows));
    }
  },
);

/** `all` is in shared memory. With fewer distinct rows than centres, some centres repeat. */
export async function seedCentres(job: Job, all: Rows, count: number, seed: number) {
  const wanted = Math.max(MIN_ROWS, ROWS_PER_CENTRE * count);
  const rows =
    all.rows > wanted ? await job.run(subsample, { rows: all, count: wanted, seed }) : all;
  const centres = sharedMatrix(count, rows.cols);
  const closest = sharedFloats(rows.rows).fill(Number.POSITIVE_INFINITY);
  const step = Math.ceil(MAX_OPERATION_COST / (rows.rows * rows.cols * trialsFor(count)));
  for (let from = 0; from < count; from += step) {
    const to = Math.min(from + step, count);
    await job.run(addCentres, { rows, centres, closest, seed, from, to });
  }
  return centres;
}

// Scores as a classifier might give them.

import { matrixOf, Random, times } from './numbers.js';

/**
 * A row's own class scores `gap` above the others, under noise of deviation 1. Lower labels are
 * commoner, and the background (-1) commonest. Rounding to `step` makes ties.
 */
export function scoredRows({
  rows,
  classes,
  hasBackground = false,
  gap = 2,
  step = 1e-6,
  seed = 1,
}) {
  const random = new Random(seed);
  const least = hasBackground ? -1 : 0;
  const labels = Int32Array.from(
    times(rows, () => least + Math.floor((classes - least) * random.next() ** 1.5)),
  );
  const score = (isOwn) =>
    step * Math.round((random.normal() + (isOwn ? gap : 0) - gap / 2) / step);
  const scores = matrixOf(times(rows, (row) => times(classes, (c) => score(c === labels[row]))));
  return { labels, scores, hasBackground };
}

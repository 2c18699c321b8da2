// The outputs of some of a level's nodes, from their definitions.

import { norm, rowsOf, sum, times } from './numbers.js';

/** One level of `localFeatures`, node by node. */
export function nodesOf({ frames, features, codes }) {
  const [places, rows, votes] = [frames, features, codes].map(rowsOf);
  return places.map(([x, y, side, layer], node) => ({
    x,
    y,
    side,
    layer,
    feature: rows[node],
    votes: votes[node],
  }));
}

/** Signed square roots, at unit length. */
export function unitRoots(values) {
  const roots = values.map((value) => Math.sign(value) * Math.sqrt(Math.abs(value)));
  const length = norm(roots) || 1;
  return roots.map((value) => value / length);
}

export const histogramOf = (nodes, words) =>
  unitRoots(times(words, (word) => sum(nodes.map(({ votes }) => votes[word]))));

export const vladOf = (nodes, means) =>
  unitRoots(
    rowsOf(means).flatMap((mean, word) =>
      mean.map((centre, col) =>
        sum(nodes.map(({ votes, feature }) => votes[word] * (feature[col] - centre))),
      ),
    ),
  );

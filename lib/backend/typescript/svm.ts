import type { Matrix } from '../../base/matrix.js';
import { type ActiveSet, MAX_SQUARED_LENGTH, type SvmProblem, type SvmState } from '../backend.js';

const INFINITY = Number.POSITIVE_INFINITY;

/** Fisher-Yates with the generator of native/core/svm.cc, so that both backends take one order. */
function shuffle(items: Int32Array, count: number, seed: number): void {
  let bits = seed | 1;
  for (let left = count; left > 1; left--) {
    bits = Math.imul(bits, 0x93d765dd);
    const other = Math.floor(((bits >>> 0) / 2 ** 32) * left);
    const item = items[other];
    items[other] = items[left - 1];
    items[left - 1] = item;
  }
}

function dot({ data, cols }: Matrix, row: number, weights: Float32Array, width: number): number {
  let total = 0;
  for (let d = 0; d < width; d++) total += weights[d] * data[row * cols + d];
  return total;
}

export function svmScores(rows: Matrix, weights: Float32Array, out: Float32Array): void {
  for (let row = 0; row < rows.rows; row++) {
    out[row] = dot(rows, row, weights, rows.cols) + weights[rows.cols];
  }
}

export function svmEpoch(
  problem: SvmProblem,
  state: SvmState,
  active: ActiveSet,
  seed: number,
): void {
  const { isGram, isSquared, width, gains, costs } = problem;
  const { data, cols } = problem.rows;
  const { weights, alphas, lengths } = state;

  function squaredLength(i: number): number {
    let total = 0;
    for (let d = 0; d < width; d++) total += (gains ? gains[d] : 1) * data[i * cols + d] ** 2;
    return total;
  }

  const { rows: order, count } = active;
  shuffle(order, count, seed);
  const above = active.most > 0 ? active.most : INFINITY;
  const below = active.least < 0 ? active.least : -INFINITY;
  Object.assign(active, { count: 0, least: INFINITY, most: -INFINITY });
  for (let turn = 0; turn < count; turn++) {
    const i = order[turn];
    lengths[i] ||= 1 + (isGram ? data[i * cols + i] : squaredLength(i));
    if (!(lengths[i] < MAX_SQUARED_LENGTH)) {
      Object.assign(active, { count: 0, least: 0, most: 0 });
      return;
    }

    const sign = Math.sign(costs[i]);
    const ceiling = isSquared ? INFINITY : Math.abs(costs[i]);
    const ridge = isSquared ? 0.5 / Math.abs(costs[i]) : 0;
    const alpha = alphas[i];
    const score = (isGram ? weights[i] : dot(problem.rows, i, weights, width)) + weights[width];
    const gradient = sign * score - 1 + ridge * alpha;
    if ((alpha === 0 && gradient > above) || (alpha === ceiling && gradient < below)) continue;
    order[turn] = order[active.count];
    order[active.count++] = i;

    const isAtBound = (alpha === 0 && gradient > 0) || (alpha === ceiling && gradient < 0);
    active.least = Math.min(active.least, isAtBound ? 0 : gradient);
    active.most = Math.max(active.most, isAtBound ? 0 : gradient);
    if (isAtBound) continue;

    alphas[i] = Math.min(Math.max(alpha - gradient / (lengths[i] + ridge), 0), ceiling);
    const step = sign * (alphas[i] - alpha);
    for (let d = 0; d < width; d++) {
      weights[d] += step * (gains ? gains[d] : 1) * data[i * cols + d];
    }
    weights[width] += step;
  }
}

import type { ActiveSet, SvmProblem, SvmState } from '../backend.js';

const INFINITY = Number.POSITIVE_INFINITY;

export function svmEpoch(problem: SvmProblem, state: SvmState, active: ActiveSet): void {
  const { isGram, isSquared, width, gains, costs } = problem;
  const { data, cols } = problem.rows;
  const { weights, alphas, lengths } = state;

  function product(i: number): number {
    let total = 0;
    for (let d = 0; d < width; d++) total += weights[d] * data[i * cols + d];
    return total;
  }

  function squaredLength(i: number): number {
    let total = 0;
    for (let d = 0; d < width; d++) total += (gains ? gains[d] : 1) * data[i * cols + d] ** 2;
    return total;
  }

  const { rows: order, count } = active;
  const above = active.most > 0 ? active.most : INFINITY;
  const below = active.least < 0 ? active.least : -INFINITY;
  Object.assign(active, { count: 0, least: INFINITY, most: -INFINITY });
  for (let turn = 0; turn < count; turn++) {
    const i = order[turn];
    const sign = Math.sign(costs[i]);
    const ceiling = isSquared ? INFINITY : Math.abs(costs[i]);
    const ridge = isSquared ? 0.5 / Math.abs(costs[i]) : 0;
    const alpha = alphas[i];
    const score = (isGram ? weights[i] : product(i)) + weights[width];
    const gradient = sign * score - 1 + ridge * alpha;
    if ((alpha === 0 && gradient > above) || (alpha === ceiling && gradient < below)) continue;
    order[turn] = order[active.count];
    order[active.count++] = i;

    const isHeld = (alpha === 0 && gradient > 0) || (alpha === ceiling && gradient < 0);
    active.least = Math.min(active.least, isHeld ? 0 : gradient);
    active.most = Math.max(active.most, isHeld ? 0 : gradient);
    if (isHeld) continue;

    lengths[i] ||= 1 + (isGram ? data[i * cols + i] : squaredLength(i));
    alphas[i] = Math.min(Math.max(alpha - gradient / (lengths[i] + ridge), 0), ceiling);
    const step = sign * (alphas[i] - alpha);
    for (let d = 0; d < width; d++)
      weights[d] += step * (gains ? gains[d] : 1) * data[i * cols + d];
    weights[width] += step;
  }
}

import { asRow, type Matrix, sum } from '../base/matrix.js';

/** The weights for `Backend.blur`. They end at three standard deviations. */
export function gaussianWeights(sigma: number): Matrix {
  const weights = new Float32Array(Math.round(3 * sigma) + 1).map((_, tap) =>
    tap === 0 ? 1 : Math.exp(-0.5 * (tap / sigma) ** 2),
  );
  const total = 2 * sum(weights) - 1;
  return asRow(weights.map((weight) => weight / total));
}

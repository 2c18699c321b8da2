import type { Matrix } from '../../maths/matrix.js';

export function exponentiate({ data, rows, cols }: Matrix, scale: number): void {
  for (let at = 0; at < rows * cols; at++) data[at] = Math.exp(scale * data[at]);
}

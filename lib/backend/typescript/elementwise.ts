import { type Matrix, type SparseMatrix, toDense } from '../../base/matrix.js';

export function exponentiate({ data, rows, cols }: Matrix, scale: number): void {
  for (let at = 0; at < rows * cols; at++) data[at] = Math.exp(scale * data[at]);
}

export function signedLogarithm({ data, rows, cols }: Matrix, scale: number): void {
  for (let at = 0; at < rows * cols; at++)
    data[at] = Math.sign(data[at]) * Math.log1p(scale * Math.abs(data[at]));
}

export function densify(codes: SparseMatrix, out: Float32Array): void {
  out.set(toDense(codes).data);
}

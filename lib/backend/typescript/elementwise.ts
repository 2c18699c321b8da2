import { argMax, type Matrix, rowOf, type SparseMatrix, sum, toDense } from '../../base/matrix.js';

export function exponentiate({ data, rows, cols }: Matrix, scale: number): void {
  for (let at = 0; at < rows * cols; at++) data[at] = Math.exp(scale * data[at]);
}

export function signedLogarithm({ data, rows, cols }: Matrix, scale: number): void {
  for (let at = 0; at < rows * cols; at++)
    data[at] = Math.sign(data[at]) * Math.log1p(scale * Math.abs(data[at]));
}

export function squareRoots({ data, rows, cols }: Matrix, offset: number, out: Float32Array): void {
  for (let at = 0; at < rows * cols; at++) out[at] = Math.sqrt(data[at] + offset);
}

export function addSoftmax(scores: Matrix, bins: Int32Array, out: Matrix): void {
  for (let row = 0; row < scores.rows; row++) {
    const own = rowOf(scores, row);
    const best = own[argMax(own)];
    const shares = own.map((score) => Math.exp(score - best));
    const total = sum(shares);
    for (let col = 0; col < out.cols; col++)
      out.data[bins[row] * out.cols + col] += shares[col] / total;
  }
}

export function densify(codes: SparseMatrix, out: Float32Array): void {
  out.set(toDense(codes).data);
}

import { isSparse, type Matrix, type Rows } from '../../base/matrix.js';
import type { Affine } from '../backend.js';

/** The bias, then the weights. */
export function packAffine({ weights, bias }: Affine): Float32Array {
  const packed = new Float32Array((weights.rows + 1) * weights.cols);
  packed.set(bias);
  packed.set(weights.data.subarray(0, weights.rows * weights.cols), weights.cols);
  return packed;
}

export function applyAffine(packed: Float32Array, rows: Rows, out: Matrix): void {
  const outputs = out.cols;
  const sums = new Float64Array(outputs);
  const add = (input: number, value: number) => {
    const start = (input + 1) * outputs;
    for (let output = 0; output < outputs; output++) sums[output] += value * packed[start + output];
  };

  for (let row = 0; row < rows.rows; row++) {
    sums.set(packed.subarray(0, outputs));
    if (isSparse(rows)) {
      for (let entry = rows.offsets[row]; entry < rows.offsets[row + 1]; entry++) {
        add(rows.indices[entry], rows.data[entry]);
      }
    } else {
      for (let col = 0; col < rows.cols; col++) add(col, rows.data[row * rows.cols + col]);
    }
    out.data.set(sums, row * outputs);
  }
}

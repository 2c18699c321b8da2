import {
  type Matrix,
  type Rows,
  type SparseMatrix,
  sliceRows,
  toDense,
} from '../../base/matrix.js';
import type { Moments } from '../backend.js';

export function addMoments(means: Matrix, rows: Rows, codes: SparseMatrix, out: Moments): number {
  const { mass, first, second } = out;
  let scatter = 0;
  for (let row = 0; row < rows.rows; row++) {
    const values = toDense(sliceRows(rows, row, row + 1)).data;
    for (let entry = codes.offsets[row]; entry < codes.offsets[row + 1]; entry++) {
      const share = codes.data[entry];
      mass[codes.indices[entry]] += share;
      const mean = (codes.indices[entry] % means.rows) * rows.cols;
      for (let d = 0, at = codes.indices[entry] * rows.cols; d < rows.cols; d++, at++) {
        const gap = values[d] - means.data[mean + d];
        first[at] += share * gap;
        second[at] += share * gap * gap;
        scatter += share * gap * gap;
      }
    }
  }
  return scatter;
}

import type { SparseMatrix } from '../../base/matrix.js';
import type { Neighbourhoods, Pooling } from '../backend.js';

export function pool(
  codes: SparseMatrix,
  { offsets, runs, count }: Neighbourhoods,
  pooling: Pooling,
  out: SparseMatrix,
): void {
  const histogram = new Float64Array(codes.cols);
  let end = 0;
  out.offsets[0] = 0;
  for (let neighbourhood = 0; neighbourhood < count; neighbourhood++) {
    histogram.fill(0);
    let nodes = 0;
    for (let run = offsets[neighbourhood]; run < offsets[neighbourhood + 1]; run++) {
      nodes += runs[2 * run + 1] - runs[2 * run];
      const last = codes.offsets[runs[2 * run + 1]];
      for (let entry = codes.offsets[runs[2 * run]]; entry < last; entry++) {
        histogram[codes.indices[entry]] += codes.data[entry];
      }
    }
    for (let word = 0; word < codes.cols; word++) {
      if (histogram[word] === 0) continue;
      const value = pooling === 'sum' ? histogram[word] : histogram[word] / nodes;
      out.indices[end] = word;
      out.data[end++] = pooling === 'root' ? Math.sqrt(value) : value;
    }
    out.offsets[neighbourhood + 1] = end;
  }
}

import { type SparseMatrix, zeros } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';
import type { Nodes } from '../nodes.js';

/** A blank patch keeps this much of its vote, so that a blank image has features of its own. */
const MIN_STRENGTH = 0.01;

/** Scales each node's votes by its strength, in place, so that blank patches hardly vote. */
export function fadeBlanks(context: Context, codes: SparseMatrix, { values, strengths }: Nodes) {
  const shares = strengths ?? context.floats('strengths', values.rows);
  if (!strengths) context.backend.squaredDistances(zeros(1, values.cols), values, shares);
  for (let node = 0; node < codes.rows; node++) {
    const share = Math.max(MIN_STRENGTH, Math.min(shares[node], 1));
    for (let entry = codes.offsets[node]; entry < codes.offsets[node + 1]; entry++) {
      codes.data[entry] *= share;
    }
  }
}

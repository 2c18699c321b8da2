// VLAD and Fisher vectors of a caller's rows.

import type { Matrix, SparseMatrix } from '../base/matrix.js';
import { summedBlockRows } from '../learn/learner.js';
import { type Mixture, momentsIn, momentsLength } from '../learn/mixture.js';
import { RESIDUALS, type ResidualKind } from '../learn/residuals.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineOperation, move } from '../runtime/operation.js';
import { type BlockOperation, mapBlocks } from './blocks.js';

export function sumMoments(
  context: Context,
  means: Matrix,
  rows: Matrix,
  codes: SparseMatrix,
): Float32Array {
  const sums = new Float32Array(momentsLength(means));
  context.backend.addMoments(means, rows, codes, momentsIn(sums, means));
  return move(sums);
}

const normalise = defineOperation(
  import.meta.url,
  'normalise',
  (
    context,
    { kind, mixture, sums }: { kind: ResidualKind; mixture: Mixture; sums: Float32Array },
  ) => {
    const { orders, write } = RESIDUALS[kind];
    const out = new Float32Array(orders * mixture.means.data.length);
    const moments = momentsIn(sums, mixture.means);
    write(context, mixture, moments, 0, { squareRoots: true, scale: 1 }, out);
    return move(out);
  },
);

/** `operation` gives the moments of a block. */
export async function aggregate(
  wholeJob: Job,
  kind: ResidualKind,
  operation: BlockOperation<Mixture, Float32Array>,
  mixture: Mixture,
  rows: Matrix,
): Promise<Float32Array> {
  const cost = mixture.means.data.length * RESIDUALS[kind].orders;
  const job = wholeJob.sized(rows.rows * cost);
  let sums: Float32Array | undefined;
  const size = summedBlockRows(job, cost, 2 * mixture.means.rows);
  for await (const part of mapBlocks(job, operation, mixture, rows, { size })) {
    for (let at = 0; sums && at < part.length; at++) part[at] += sums[at];
    sums = part;
  }
  return job.run(normalise, { kind, mixture, sums: move(sums as Float32Array) });
}

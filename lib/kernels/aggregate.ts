// VLAD and Fisher vectors of a caller's rows.

import type { Matrix, SparseMatrix } from '../base/matrix.js';
import { summedBlockRows } from '../learn/learner.js';
import { type Mixture, momentsIn } from '../learn/mixture.js';
import { writeFisherVector, writeVlad } from '../learn/residuals.js';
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
  const sums = new Float32Array(means.rows + 2 * means.data.length);
  context.backend.addMoments(means, rows, codes, momentsIn(sums, means));
  return move(sums);
}

type Kind = 'vlad' | 'fisher';

const normalise = defineOperation(
  import.meta.url,
  'normalise',
  (context, { kind, mixture, sums }: { kind: Kind; mixture: Mixture; sums: Float32Array }) => {
    const out = new Float32Array((kind === 'vlad' ? 1 : 2) * mixture.means.data.length);
    const write = kind === 'vlad' ? writeVlad : writeFisherVector;
    write(
      context,
      mixture,
      momentsIn(sums, mixture.means),
      0,
      { squareRoots: true, scale: 1 },
      out,
    );
    return move(out);
  },
);

/** `operation` gives the moments of a block. */
export async function aggregate(
  wholeJob: Job,
  kind: Kind,
  operation: BlockOperation<Mixture, Float32Array>,
  mixture: Mixture,
  rows: Matrix,
): Promise<Float32Array> {
  const cost = mixture.means.data.length * (kind === 'vlad' ? 1 : 2);
  const job = wholeJob.sized(rows.rows * cost);
  let sums: Float32Array | undefined;
  const size = summedBlockRows(job, cost, 2 * mixture.means.rows);
  for await (const part of mapBlocks(job, operation, mixture, rows, { size })) {
    for (let at = 0; sums && at < part.length; at++) part[at] += sums[at];
    sums = part;
  }
  return job.run(normalise, { kind, mixture, sums: move(sums as Float32Array) });
}

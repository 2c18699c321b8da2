// VLAD and Fisher vectors of a caller's rows.

import type { Matrix, SparseMatrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineTask, type Task } from '../runtime/task.js';
import { type Mixture, momentsIn } from '../stages/mixture.js';
import { writeFisherVector, writeVlad } from '../stages/residuals.js';
import { type Block, mapBlocks } from './rows.js';

export function sumMoments(
  context: Context,
  means: Matrix,
  rows: Matrix,
  codes: SparseMatrix,
): Float32Array {
  const sums = new Float32Array(means.rows + 2 * means.data.length);
  context.backend.addMoments(means, rows, codes, momentsIn(sums, means));
  return sums;
}

type Kind = 'vlad' | 'fisher';

const normalise = defineTask(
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
    return out;
  },
);

/** `task` gives the moments of a block. */
export async function aggregate(
  wholeJob: Job,
  kind: Kind,
  task: Task<Block<Mixture>, Float32Array>,
  mixture: Mixture,
  rows: Matrix,
): Promise<Float32Array> {
  const cost = mixture.means.data.length * (kind === 'vlad' ? 1 : 2);
  const job = wholeJob.sized(rows.rows * cost);
  let sums: Float32Array | undefined;
  for await (const part of mapBlocks(job, task, mixture, rows, cost)) {
    for (let at = 0; sums && at < part.length; at++) part[at] += sums[at];
    sums = part;
  }
  return job.run(normalise, { kind, mixture, sums: sums as Float32Array });
}

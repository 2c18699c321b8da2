// Applies a fitted estimator to a caller's rows, a block at a time.

import { types } from 'node:util';
import { memoised } from '../base/collections.js';
import { blocksOf, type Matrix } from '../base/matrix.js';
import { blockRows } from '../learn/learner.js';
import type { Context } from '../runtime/context.js';
import type { Job } from '../runtime/job.js';
import { defineOperation, move, type Operation } from '../runtime/operation.js';
import { type Shared, share, unpack } from '../runtime/shared.js';
import { checkAttached, checkSize } from './rows.js';

export interface Block<Parameters> {
  parameters: Parameters;
  rows: Matrix;
  /** The index of the block's first row in the whole matrix. */
  first: number;
  /** Where the result may be written. */
  into?: Float32Array;
}

/** Workers get the parameters as a shared value, so that each builds its tables only once. */
type Sent<Parameters> = Block<Parameters> | (Block<undefined> & { shared: Shared<Parameters> });

export type BlockOperation<Parameters, Out> = Operation<Sent<Parameters>, Out>;

export const defineBlockOperation = <Parameters, Out>(
  module: string,
  name: string,
  run: (context: Context, block: Block<Parameters>) => Out,
): BlockOperation<Parameters, Out> =>
  defineOperation(module, name, (context, sent: Sent<Parameters>) =>
    run(context, 'shared' in sent ? { ...sent, parameters: unpack(sent.shared) } : sent),
  );

const sharedOnce = memoised(share<object>);

/**
 * Runs an operation over blocks of `size` rows, or over all at once if inline. `into` is in shared
 * memory.
 */
export async function* mapBlocks<Parameters extends object, Out>(
  job: Job,
  operation: BlockOperation<Parameters, Out>,
  parameters: Parameters,
  matrix: Matrix,
  { size, into }: { size: number; into?: Matrix },
): AsyncGenerator<Out> {
  if (job.isInline) return yield await job.run(operation, { parameters, rows: matrix, first: 0 });
  const isShared = types.isSharedArrayBuffer(matrix.data.buffer);
  const sent = { parameters: undefined, shared: sharedOnce(parameters) as Shared<Parameters> };
  const places = into && blocksOf(into, size);
  function* blocks() {
    for (const [index, block] of blocksOf(matrix, size).entries()) {
      checkAttached(matrix);
      const rows = isShared ? block : { ...block, data: move(block.data.slice()) };
      yield { ...sent, rows, first: index * size, into: places?.[index].data };
    }
  }
  yield* job.map(operation, blocks());
}

interface Layout<Out> {
  /** Roughly the multiply-adds for each row. */
  cost: number;
  /** The numbers that each row gives. */
  width: number;
  Out: new (length: number) => Out;
  into?: Out & Float32Array;
}

/** As {@link mapBlocks}, with the results joined. */
export async function mapRows<Parameters extends object, Out extends Float32Array | Int32Array>(
  wholeJob: Job,
  operation: BlockOperation<Parameters, Out>,
  parameters: Parameters,
  matrix: Matrix,
  { cost, width, Out, into }: Layout<Out>,
): Promise<Out> {
  checkSize('the result', matrix.rows, width);
  const job = wholeJob.sized(matrix.rows * cost);
  if (job.isInline) return job.run(operation, { parameters, rows: matrix, first: 0, into });
  const out = into ?? new Out(matrix.rows * width);
  const inPlace =
    into && types.isSharedArrayBuffer(into.buffer)
      ? { data: into, rows: matrix.rows, cols: width }
      : undefined;
  const blocks = { size: blockRows(cost), into: inPlace };
  let end = 0;
  for await (const part of mapBlocks(job, operation, parameters, matrix, blocks)) {
    if (!inPlace) out.set(part, end);
    end += part.length;
  }
  return out;
}

// Hands a checkpoint's shards to the workers of a cluster. The checkpoint is the only record of
// what is done: the coordinator watches it, and keeps the next missing shards in the queue.

import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Checkpoint, Shard } from '../batch/checkpoint.js';
import type { Watcher } from '../batch/watcher.js';
import { HyperfeaturesError } from '../errors.js';
import { writeAtomically } from '../formats/atomic.js';
import type { ImageLimits } from '../images/limits.js';
import type { Model } from '../model/model.js';
import type { Job } from '../runtime/job.js';
import { type Assignment, connect, QUEUE } from './redis.js';

/** The most shards in the queue at once, so that Redis's memory does not grow with the run. */
const WINDOW = 512;
const POLL_MILLISECONDS = 200;
/** How often every missing shard is offered again, in case Redis has lost it. */
const REOFFER_MILLISECONDS = 3000;
const PATIENCE_MILLISECONDS = 10_000;

const JOB_OPTIONS = {
  attempts: 3,
  backoff: 500,
  removeOnComplete: true,
  removeOnFail: { age: 3600 },
};

export interface Cluster {
  url: string;
  model: Model;
  job: Job;
  watcher: Watcher;
  limits: Partial<ImageLimits>;
}

export async function* runOnCluster(
  cluster: Cluster,
  checkpoint: Checkpoint,
  indices: number[],
): AsyncGenerator<Shard> {
  if (indices.length === 0) return;
  const { model, job, watcher } = cluster;
  await writeAtomically(checkpoint.modelFile, model.toBuffer());
  const { Queue, connection } = await connect(cluster.url, watcher.warn);
  const queue = new Queue<Assignment>(QUEUE, { connection });
  queue.on('error', () => {}); // The connection reports outages.

  // A resumed run names its jobs afresh, so that it does not meet the last one's failures.
  const session = randomUUID();
  const idOf = (shard: number) => `${session}-${shard}`;
  const common = {
    ...cluster.limits,
    folder: path.resolve(checkpoint.folder),
    run: checkpoint.manifest.run,
    model: model.hash,
  };
  const open = new Set<number>();
  let unoffered: number[] = [];
  let problem: string | undefined;

  async function offer(shards: number[]): Promise<void> {
    // A job whose id is in the queue already is not added again.
    await queue.addBulk(
      shards.map((shard) => ({
        name: 'encode',
        data: { ...common, shard },
        opts: { ...JOB_OPTIONS, jobId: idOf(shard) },
      })),
    );
    const failed = (await queue.getFailed(0, 100)).find((one) => one?.id?.startsWith(session));
    problem ??= failed?.failedReason;
  }

  let offering: Promise<void> | undefined;
  let [next, reoffered, heard] = [0, performance.now(), performance.now()];
  try {
    while (next < indices.length || open.size > 0) {
      for (; next < indices.length && open.size < WINDOW; next++) {
        open.add(indices[next]);
        unoffered.push(indices[next]);
      }
      if (performance.now() - reoffered > REOFFER_MILLISECONDS) {
        [unoffered, reoffered] = [[...open], performance.now()];
      }
      // A call to Redis waits out an outage, and the watch on the checkpoint must not wait with it.
      if (!offering && unoffered.length > 0) {
        offering = offer(unoffered.splice(0))
          .catch((error) => watcher.warn(`Redis refused the shards: ${error.message}`))
          .finally(() => {
            offering = undefined;
          });
      }

      await job.abortable(setTimeout(POLL_MILLISECONDS));
      for (const index of open) {
        const shard = await checkpoint.read(index);
        if (!shard) continue;
        open.delete(index);
        heard = Number.POSITIVE_INFINITY;
        yield shard;
      }
      if (problem) {
        throw new HyperfeaturesError('CLUSTER_FAILED', `A worker failed three times: ${problem}`);
      }
      if (performance.now() - heard < PATIENCE_MILLISECONDS) continue;
      watcher.warn('no shard is done yet. Is a `hyperfeatures worker --redis URL` running?');
      heard = Number.POSITIVE_INFINITY;
    }
  } finally {
    const withdrawn = Promise.allSettled([...open].map((shard) => queue.remove(idOf(shard))));
    await Promise.race([withdrawn, setTimeout(1000, undefined, { ref: false })]);
    connection.disconnect();
  }
}

// Hands a checkpoint's shards to the workers of a cluster. The checkpoint is the only record of
// what is done: the coordinator watches it, and keeps the next missing shards in the queue.

import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Checkpoint, Shard } from '../batch/checkpoint.js';
import { findFalseFailure } from '../batch/shards.js';
import type { Watcher } from '../batch/watcher.js';
import { writeAtomically } from '../formats/atomic.js';
import type { ImageLimits } from '../images/limits.js';
import type { Model } from '../model/model.js';
import { RELEASE } from '../model/release.js';
import type { Job } from '../runtime/job.js';
import { Dispatcher } from './dispatch.js';
import type { RunEntry } from './protocol.js';
import { connect } from './redis.js';
import { Roster } from './roster.js';

/** The maximum number of queued shards, so that Redis's memory does not grow with the run. */
const MAX_QUEUED = 512;
/** How often the checkpoint is checked for finished shards. */
const POLL_MILLISECONDS = 200;

export interface Cluster {
  url: string;
  model: Model;
  job: Job;
  watcher: Watcher;
  limits: ImageLimits;
}

/**
 * An image may fail because of its worker, as when a mount is missing. So a shard with failures
 * stays pending until the coordinator has reproduced them. Returns the shard if it is now done.
 */
async function review(
  cluster: Cluster,
  roster: Roster,
  checkpoint: Checkpoint,
  index: number,
): Promise<Shard | undefined> {
  const pending = await checkpoint.readPending(index);
  if (!pending) return undefined;
  const { worker, ...shard } = pending;
  const others = shard.failures.filter(({ code }) => code !== 'IMAGE_TOO_LARGE');
  const isLimited = others.length < shard.failures.length && roster.limitsTheRun(worker);
  if (isLimited && roster.isEarly) return undefined;

  const failures = isLimited ? others : shard.failures;
  const wrong = await findFalseFailure(cluster, checkpoint, { ...shard, failures });
  if (wrong) {
    roster.reject(
      worker,
      `It failed on ${wrong.path}, which the coordinator reads: ${wrong.message}`,
    );
  } else {
    if (isLimited) roster.warnOfLimits(worker);
    await checkpoint.write(shard);
  }
  await checkpoint.forgetPending(index);
  return wrong ? undefined : shard;
}

export async function* runOnCluster(
  cluster: Cluster,
  checkpoint: Checkpoint,
  indices: number[],
): AsyncGenerator<Shard> {
  if (indices.length === 0) return;
  const { model, job, watcher, limits } = cluster;
  await writeAtomically(checkpoint.modelFile, model.toBuffer());
  const entry: RunEntry = {
    release: RELEASE,
    session: randomUUID(),
    folder: path.resolve(checkpoint.folder),
    model: model.hash,
    limits,
    rejections: {},
  };
  const link = await connect(cluster.url, watcher.warn);
  const roster = new Roster(entry, watcher);
  const open = new Set(indices.slice(0, MAX_QUEUED));
  let next = open.size;
  const dispatcher = new Dispatcher(link, checkpoint.manifest.run, entry, roster, open);
  try {
    await job.abortable(dispatcher.start(watcher.warn));
    while (open.size > 0) {
      if (roster.failure) throw roster.failure;
      await job.abortable(setTimeout(POLL_MILLISECONDS));
      for (const index of [...open]) {
        const shard =
          (await checkpoint.read(index)) ?? (await review(cluster, roster, checkpoint, index));
        if (!shard) continue;
        open.delete(index);
        if (next < indices.length) open.add(indices[next++]);
        yield shard;
      }
    }
  } finally {
    await dispatcher.close();
  }
}

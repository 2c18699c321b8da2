// A cluster's worker: takes shards from the queue, and stores them in their run's checkpoint.

import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import QuickLRU from 'quick-lru';
import { Checkpoint } from '../batch/checkpoint.js';
import { encodeShards } from '../batch/shards.js';
import type { Watcher } from '../batch/watcher.js';
import { HyperfeaturesError } from '../errors.js';
import { type LoadOptions, loadModel } from '../model/load.js';
import { Job } from '../runtime/job.js';
import { type Assignment, assignmentSchema, connect, QUEUE } from './redis.js';

/** A worker that has not been heard from for this long is taken for dead, and its shards move on. */
const SILENCE_MILLISECONDS = 10_000;

async function openRun(
  { folder, run, model: hash, maxPixels, maxFileBytes }: Assignment,
  options: LoadOptions,
) {
  const checkpoint = await Checkpoint.open(folder);
  if (checkpoint?.manifest.run !== run) {
    const message = `The checkpoint ${folder} is not here: every machine must see it at that path`;
    throw new HyperfeaturesError('CHECKPOINT_MISMATCH', message);
  }
  const model = await loadModel(checkpoint.modelFile, { ...options, maxPixels, maxFileBytes });
  if (model.hash === hash && checkpoint.manifest.model === hash) return { checkpoint, model };
  await model.close();
  const hashes = `${model.hash.slice(0, 12)}, and the run needs ${hash.slice(0, 12)}`;
  throw new HyperfeaturesError(
    'CHECKPOINT_MISMATCH',
    `The model ${checkpoint.modelFile} has the hash ${hashes}`,
  );
}

/** Works until `stop` aborts, and then finishes the shards that it has. */
export async function serveCluster(
  url: string,
  options: LoadOptions,
  watcher: Watcher,
  stop: AbortSignal,
) {
  const { threads } = Job.start(options);
  const { Worker, connection } = await connect(url, watcher.warn);
  const runs = new QuickLRU<string, ReturnType<typeof openRun>>({ maxSize: 2 });

  async function work(data: unknown): Promise<void> {
    const assignment = assignmentSchema.parse(data);
    const key = JSON.stringify({ ...assignment, shard: 0 });
    if (!runs.has(key)) runs.set(key, openRun(assignment, options));
    const { checkpoint, model } = await (runs.get(key) as ReturnType<typeof openRun>).catch(
      (error) => {
        runs.delete(key);
        throw error;
      },
    );
    if (await checkpoint.read(assignment.shard)) return;
    for await (const { index } of encodeShards(model, checkpoint, [assignment.shard], {})) {
      watcher.note(`Encoded shard ${index + 1} of ${checkpoint.shards} in ${checkpoint.folder}`);
    }
  }

  const worker = new Worker(QUEUE, ({ data }) => work(data), {
    connection,
    // The next shard starts while the last images of one are still running.
    concurrency: 2 + Math.floor(threads / 16),
    lockDuration: SILENCE_MILLISECONDS,
    stalledInterval: SILENCE_MILLISECONDS / 2,
    maxStalledCount: 100,
  });
  worker.on('error', () => {}); // The connection reports outages.
  worker.on('failed', (_, error) => watcher.warn(error.message));
  watcher.note(`Waiting for shards, with ${threads} threads`);

  if (!stop.aborted) await once(stop, 'abort');
  // Closing tells Redis of the last shards, and would wait for ever if it is away.
  const isAway = connection.status !== 'ready';
  await Promise.race([worker.close(isAway), setTimeout(60_000, undefined, { ref: false })]);
  connection.disconnect();
}

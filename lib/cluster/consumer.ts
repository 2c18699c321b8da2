// A worker's part in one run: it takes shards from the run's queue, and stores them in its checkpoint.

import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { HyperfeaturesError, messageOf } from '../base/errors.js';
import { Checkpoint, hasFailures } from '../batch/checkpoint.js';
import { computeShards } from '../batch/shards.js';
import type { Watcher } from '../batch/watcher.js';
import { type LoadOptions, loadModel } from '../model/load.js';
import type { Model } from '../model/model.js';
import type { Job } from '../runtime/job.js';
import type { Semaphore } from '../runtime/semaphore.js';
import { type Assignment, limitsOn, queueNameOf, type RunEntry } from './protocol.js';
import type { Link } from './redis.js';

/** A worker that has not been heard from for this long is taken for dead, and its shards move on. */
const SILENCE_MILLISECONDS = 10_000;

/**
 * A worker that fails backs off for 5 s, then 20, 80 and so on. The coordinator gives up after 10 s
 * without a usable worker, so one transient fault does not end a run, but a second in a row may.
 */
const backoffAfter = (failures: number) => 5000 * 4 ** (failures - 1);

/** What a worker's runs share. */
export interface WorkerContext {
  id: string;
  link: Link;
  job: Job;
  options: LoadOptions;
  watcher: Watcher;
  /** The maximum number of shards at once, and the semaphore that enforces it across runs. */
  concurrency: number;
  slots: Semaphore;
}

async function openRun(run: string, { folder, model: hash, limits }: RunEntry, own: LoadOptions) {
  const checkpoint = await Checkpoint.open(folder);
  if (checkpoint?.manifest.run !== run) {
    const message = `The checkpoint ${folder} is not here: every machine must see it at that path`;
    throw new HyperfeaturesError('CHECKPOINT_MISMATCH', message);
  }
  const model = await loadModel(checkpoint.modelFile, { ...own, ...limitsOn(own, limits) });
  if (model.hash === hash && checkpoint.manifest.model === hash) return { checkpoint, model };
  await model.close();
  const hashes = `${model.hash.slice(0, 12)}, and the run needs ${hash.slice(0, 12)}`;
  throw new HyperfeaturesError(
    'CHECKPOINT_MISMATCH',
    `The model ${checkpoint.modelFile} has the hash ${hashes}`,
  );
}

export class Consumer {
  /** Why it has left the queue, until it joins again. */
  problem?: string;
  readonly #done: Promise<void>;
  readonly #ending = new AbortController();
  #attempt = new AbortController();
  #failures = 0;
  #rejections = 0;

  constructor(
    private readonly context: WorkerContext,
    private readonly run: string,
    private readonly entry: RunEntry,
  ) {
    this.#done = this.#serve();
  }

  /** Counts a shard that the coordinator has newly rejected as a failure. */
  update({ rejections }: RunEntry): void {
    const rejection = rejections[this.context.id];
    if (!rejection || rejection.count === this.#rejections) return;
    this.#rejections = rejection.count;
    this.#fail(rejection.cause);
  }

  /** Resolves once the shards that it has are finished. */
  end(): Promise<void> {
    this.#ending.abort();
    this.#attempt.abort();
    return this.#done;
  }

  async #serve(): Promise<void> {
    const { signal } = this.#ending;
    while (!signal.aborted) {
      this.#attempt = new AbortController();
      await this.#consume(this.#attempt.signal).catch((error) => this.#fail(error));
      await setTimeout(backoffAfter(this.#failures), undefined, { signal }).catch(() => {});
    }
  }

  /** Shards that were under way together may fail together, and count once. */
  #fail(cause: unknown): void {
    if (this.#attempt.signal.aborted) return;
    this.#attempt.abort();
    this.#failures++;
    this.problem = messageOf(cause);
    const seconds = backoffAfter(this.#failures) / 1000;
    this.context.watcher.warn(`leaving ${this.entry.folder} for ${seconds} s: ${this.problem}`);
  }

  async #consume(signal: AbortSignal): Promise<void> {
    const { link, options, concurrency, slots } = this.context;
    const { checkpoint, model } = await openRun(this.run, this.entry, options);
    if (signal.aborted) return model.close();
    this.problem = undefined;
    const worker = new link.Worker<Assignment>(
      queueNameOf(this.run),
      ({ data }) =>
        slots
          .hold(() => this.#compute(checkpoint, model, data.shard))
          .catch((error) => this.#fail(error)),
      {
        connection: link.connection,
        concurrency,
        lockDuration: SILENCE_MILLISECONDS,
        stalledInterval: SILENCE_MILLISECONDS / 2,
        // A shard stalls whenever its worker dies, which must not fail it.
        maxStalledCount: 100,
      },
    );
    worker.on('error', () => {}); // The connection reports outages.
    await once(signal, 'abort');
    // Closing tells Redis of the last shards, and would wait for ever if it is away.
    await worker.close(link.connection.status !== 'ready');
    await model.close();
  }

  async #compute(checkpoint: Checkpoint, model: Model, index: number): Promise<void> {
    const { id: worker, job, watcher } = this.context;
    // Pending first: the coordinator writes the final shard before it deletes the pending one.
    if ((await checkpoint.readPending(index)) ?? (await checkpoint.read(index))) return;
    const verb = checkpoint.manifest.request.content === 'features' ? 'Encoded' : 'Predicted';
    for await (const shard of computeShards({ model, job }, checkpoint, [index], { worker })) {
      watcher.note(`${verb} shard ${index + 1} of ${checkpoint.shards} in ${checkpoint.folder}`);
      if (!hasFailures(shard) && this.problem === undefined) this.#failures = 0;
    }
  }
}

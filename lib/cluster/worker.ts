// A cluster's worker: keeps its entry in Redis, and takes part in each run that it finds there.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import type { Watcher } from '../batch/watcher.js';
import type { LoadOptions } from '../model/load.js';
import { RELEASE } from '../model/release.js';
import { Job } from '../runtime/job.js';
import { Semaphore } from '../runtime/semaphore.js';
import { Consumer, type WorkerContext } from './consumer.js';
import { openQueue, queueNameOf, registriesOn, startHeartbeat } from './protocol.js';
import { connect, type Link } from './redis.js';

/** How long a worker that is told to stop may take to finish its shards. */
const GRACE_MILLISECONDS = 60_000;

/** Deletes the queue that a killed coordinator left. */
async function discardQueue(link: Link, run: string): Promise<void> {
  const queue = openQueue(link, queueNameOf(run));
  await queue.obliterate({ force: true }).finally(() => queue.close());
}

class Member {
  readonly #registries;
  /** By session. */
  readonly #consumers = new Map<string, Consumer>();
  #hasLeft = false;

  constructor(private readonly context: WorkerContext) {
    this.#registries = registriesOn(context.link);
  }

  /** Renews the worker's entry, joins the runs that are new, and leaves those that are gone. */
  async beat(): Promise<void> {
    const { id, link, options } = this.context;
    const problems = [...this.#consumers].filter(([, { problem }]) => problem !== undefined);
    await this.#registries.workers.renew(id, {
      name: `${hostname()} (process ${process.pid})`,
      release: RELEASE,
      limits: { maxPixels: options.maxPixels, maxFileBytes: options.maxFileBytes },
      problems: Object.fromEntries(problems.map(([session, one]) => [session, `${one.problem}`])),
    });
    const runs = await this.#registries.runs.read((run) => discardQueue(link, run));
    if (this.#hasLeft) return;

    const gone = new Map(this.#consumers);
    for (const [run, entry] of runs) {
      if (entry.release !== RELEASE) continue; // Its coordinator reports the mismatch.
      const consumer = gone.get(entry.session) ?? new Consumer(this.context, run, entry);
      this.#consumers.set(entry.session, consumer);
      gone.delete(entry.session);
      consumer.update(entry);
    }
    for (const [session, consumer] of gone) {
      this.#consumers.delete(session);
      consumer.end();
    }
  }

  async leave(): Promise<void> {
    this.#hasLeft = true;
    await Promise.all([...this.#consumers.values()].map((consumer) => consumer.end()));
    const { id, link } = this.context;
    if (link.connection.status === 'ready') await this.#registries.workers.remove(id);
  }
}

/** Works until `stop` aborts, and then finishes the shards that it has. */
export async function serveCluster(
  url: string,
  options: LoadOptions,
  watcher: Watcher,
  stop: AbortSignal,
) {
  const job = Job.start(options);
  const { threads } = job;
  const link = await connect(url, watcher.warn);
  // The next shard starts while the last images of one are still running.
  const concurrency = 2 + Math.floor(threads / 16);
  const slots = new Semaphore(concurrency);
  const member = new Member({ id: randomUUID(), link, job, options, watcher, concurrency, slots });
  try {
    await startHeartbeat(() => member.beat(), watcher.warn, stop);
    watcher.note(`Waiting for shards, with ${threads} threads`);
    if (!stop.aborted) await once(stop, 'abort');
    const left = member.leave().catch(() => {}); // Its entry expires in any case.
    await Promise.race([left, setTimeout(GRACE_MILLISECONDS, undefined, { ref: false })]);
  } finally {
    link.connection.disconnect();
  }
}

// The coordinator's traffic with Redis. A call to Redis blocks during an outage, so this runs
// separately from the polling of the checkpoint.

import { setTimeout } from 'node:timers/promises';
import { openQueue, queueNameOf, type RunEntry, registriesOn, startHeartbeat } from './protocol.js';
import type { Link } from './redis.js';
import type { Roster } from './roster.js';

/** How often every open shard is offered again, in case Redis lost it or a worker failed it. */
const REOFFER_MILLISECONDS = 3000;

/**
 * BullMQ forgets finished jobs, so a shard that is still missing can be queued again under its id.
 */
const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };

/**
 * Release 0.1.0's workers do not register, and wait on this queue. It is watched only to name them.
 */
const SHARED_QUEUE = 'hyperfeatures';

/** How long closing waits for Redis, which may be down. */
const WITHDRAW_MILLISECONDS = 1000;

export class Dispatcher {
  readonly #queue;
  readonly #sharedQueue;
  readonly #registries;
  #offered = new Set<number>();
  #reoffered = Number.NEGATIVE_INFINITY;
  #unregistered: string[] = [];
  readonly #closing = new AbortController();

  /** `open` holds the shards to keep in the queue, and changes as the run goes. */
  constructor(
    private readonly link: Link,
    private readonly id: string,
    private readonly entry: RunEntry,
    private readonly roster: Roster,
    private readonly open: ReadonlySet<number>,
  ) {
    this.#queue = openQueue(link, queueNameOf(id));
    this.#sharedQueue = openQueue(link, SHARED_QUEUE);
    this.#registries = registriesOn(link);
  }

  start(warn: (message: string) => void): Promise<void> {
    return startHeartbeat(() => this.#beat(), warn, this.#closing.signal);
  }

  /** Renews the run's entry, updates the roster, and offers the open shards. */
  async #beat(): Promise<void> {
    if (performance.now() - this.#reoffered > REOFFER_MILLISECONDS) {
      this.#reoffered = performance.now();
      this.#offered.clear();
      this.#unregistered = await this.#findUnregistered();
    }
    this.roster.update(await this.#registries.workers.read(), this.#unregistered);
    if (this.#closing.signal.aborted) return;
    const shards = [...this.open].filter((shard) => !this.#offered.has(shard));
    this.#offered = new Set(this.open);
    // A job whose id is in the queue already is not added again.
    const jobs = shards.map((shard) => ({
      name: 'shard',
      data: { shard },
      opts: { ...JOB_OPTIONS, jobId: `shard-${shard}` },
    }));
    await Promise.all([
      this.#registries.runs.renew(this.id, this.entry),
      this.#queue.addBulk(jobs),
    ]);
  }

  /** Withdraws the run. If Redis is down, the workers do that once its entry has expired. */
  async close(): Promise<void> {
    this.#closing.abort();
    const withdrawn = this.#queue
      .obliterate({ force: true })
      .then(() => this.#registries.runs.remove(this.id))
      .catch(() => {});
    await Promise.race([withdrawn, setTimeout(WITHDRAW_MILLISECONDS, undefined, { ref: false })]);
    this.link.connection.disconnect();
  }

  async #findUnregistered(): Promise<string[]> {
    // Some hosts forbid CLIENT LIST. It also covers all of a server's databases, hence the filter.
    const clients = await this.#sharedQueue.getWorkers().catch(() => []);
    const database = `${this.link.connection.options.db}`;
    return clients.filter(({ db }) => db === database).map(({ addr }) => addr);
  }
}

// The coordinator's traffic with Redis. A call to Redis waits out an outage, so this runs beside
// the watch on the checkpoint, which must not wait with it.

import { setTimeout } from 'node:timers/promises';
import { openQueue, queueNameOf, type RunEntry, registriesOn, startHeartbeat } from './protocol.js';
import type { Link } from './redis.js';
import type { Roster } from './roster.js';

/** How often every open shard is offered again, in case Redis lost it or a worker failed it. */
const REOFFER_MILLISECONDS = 3000;

/** A job leaves no trace, so a shard that is still missing comes again with the next offer. */
const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };

/** The one queue of release 0.1.0, whose workers have no entry and wait there for ever. */
const SHARED_QUEUE = 'hyperfeatures';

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

  /** Withdraws the run. If Redis is away, the workers do that once its entry has expired. */
  async close(): Promise<void> {
    this.#closing.abort();
    const withdrawn = this.#queue
      .obliterate({ force: true })
      .then(() => this.#registries.runs.remove(this.id))
      .catch(() => {});
    await Promise.race([withdrawn, setTimeout(1000, undefined, { ref: false })]);
    this.link.connection.disconnect();
  }

  async #findUnregistered(): Promise<string[]> {
    // Some hosts forbid the list of clients, and it spans all of a server's databases.
    const clients = await this.#sharedQueue.getWorkers().catch(() => []);
    const database = `${this.link.connection.options.db}`;
    return clients.filter(({ db }) => db === database).map(({ addr }) => addr);
  }
}

// What goes over Redis. The images, the model and the results are on shared storage, so losing
// Redis loses no work.
//
// Each run has a queue of its own, of shard numbers. BullMQ gives a job to any free worker, and a
// failing worker is always free, so a worker can be kept from a run only by leaving its queue.
// Runs and workers find each other through two registries.

import { setTimeout } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { type ZodType, z } from 'zod';
import { coded, messageOf } from '../base/errors.js';
import type { ImageLimits } from '../images/limits.js';
import type { Link } from './redis.js';

/** How often a run or a worker renews its entry, and reads the other registry. */
const HEARTBEAT_MILLISECONDS = 250;
/** An entry that has not been renewed for this long is that of a dead process. */
const ENTRY_MILLISECONDS = 15_000;

const limitsSchema = z.object({ maxPixels: z.number(), maxFileBytes: z.number() });

/** Its id is that of the checkpoint's run, so a resumed run takes over its entry and its queue. */
const runSchema = z.object({
  release: z.string(),
  /** Tells a resumed run from the one before, whose workers' problems no longer count. */
  session: z.string(),
  /** The checkpoint, as an absolute path that every machine shares. */
  folder: z.string(),
  model: z.string(),
  limits: limitsSchema,
  /** By worker: how many of its shards the coordinator has rejected, and why it did so last. */
  rejections: z.record(z.string(), z.object({ count: z.int(), cause: z.string() })),
});

/**
 * Keep this compatible across releases, so that a coordinator can name a worker of another release.
 */
const workerSchema = z.object({
  name: z.string(),
  release: z.string(),
  /** Only the limits that were set on the worker itself. */
  limits: limitsSchema.partial(),
  /** By session: why the worker has left that run's queue. */
  problems: z.record(z.string(), z.string()),
});

export type RunEntry = z.infer<typeof runSchema>;
export type WorkerEntry = z.infer<typeof workerSchema>;

export interface Assignment {
  shard: number;
}

export const queueNameOf = (run: string) => `hyperfeatures-${run}`;

export function openQueue({ Queue, connection }: Link, name: string) {
  // The connection reports outages.
  return new Queue<Assignment>(name, { connection }).on('error', () => {});
}

/** A worker's own limits can only lower the run's. */
export function limitsOn(own: Partial<ImageLimits>, run: ImageLimits): ImageLimits {
  const lower = (name: keyof ImageLimits) => Math.min(own[name] ?? run[name], run[name]);
  return { maxPixels: lower('maxPixels'), maxFileBytes: lower('maxFileBytes') };
}

/** Entries that expire: a key for each, and a set of their ids. */
class Registry<Entry> {
  readonly #ids: string;

  constructor(
    private readonly redis: Redis,
    name: string,
    private readonly schema: ZodType<Entry>,
  ) {
    // Under BullMQ's prefix, so that one access rule covers every key.
    this.#ids = `bull:hyperfeatures:${name}`;
  }

  async renew(id: string, entry: Entry): Promise<void> {
    await Promise.all([
      this.redis.set(this.#keyOf(id), JSON.stringify(entry), 'PX', ENTRY_MILLISECONDS),
      this.redis.sadd(this.#ids, id),
    ]);
  }

  async remove(id: string): Promise<void> {
    await Promise.all([this.redis.del(this.#keyOf(id)), this.redis.srem(this.#ids, id)]);
  }

  /** The living entries. Those that have expired are removed, after `onExpired` has tidied up. */
  async read(onExpired?: (id: string) => Promise<void>): Promise<Map<string, Entry>> {
    const ids = await this.redis.smembers(this.#ids);
    const texts = ids.length > 0 ? await this.redis.mget(ids.map((id) => this.#keyOf(id))) : [];
    const entries = new Map<string, Entry>();
    for (const [index, text] of texts.entries()) {
      if (text === null) {
        await onExpired?.(ids[index]);
        await this.redis.srem(this.#ids, ids[index]);
      } else {
        const { data } = this.schema.safeParse(JSON.parse(text));
        if (data) entries.set(ids[index], data);
      }
    }
    return entries;
  }

  #keyOf(id: string): string {
    return `${this.#ids}:${id}`;
  }
}

export const registriesOn = ({ connection }: Link) => ({
  runs: new Registry(connection, 'runs', runSchema),
  workers: new Registry(connection, 'workers', workerSchema),
});

/** Fails if the first `beat` does. Then repeats it until `stop`, and warns of each new failure. */
export async function startHeartbeat(
  beat: () => Promise<void>,
  warn: (message: string) => void,
  stop: AbortSignal,
): Promise<void> {
  const refusal = 'Redis refused a command';
  await beat().catch((error) => {
    throw coded('CLUSTER_UNAVAILABLE', refusal, error);
  });
  async function repeat(): Promise<void> {
    let told: string | undefined;
    for (;;) {
      await setTimeout(HEARTBEAT_MILLISECONDS, undefined, { ref: false });
      if (stop.aborted) return;
      await beat().catch((error) => {
        if (messageOf(error) !== told && !stop.aborted) warn(`${refusal}: ${messageOf(error)}`);
        told = messageOf(error);
      });
    }
  }
  repeat();
}

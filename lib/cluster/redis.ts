// The connection to Redis, and what goes over it. Redis only hands out shard numbers: the images,
// the model and the results are on shared storage, so losing Redis loses no work.

import { z } from 'zod';
import { coded, HyperfeaturesError } from '../errors.js';

export const QUEUE = 'hyperfeatures';

export const assignmentSchema = z.object({
  /** The checkpoint, as an absolute path that every machine shares. */
  folder: z.string(),
  run: z.string(),
  model: z.string(),
  shard: z.int().min(0),
  maxPixels: z.number().optional(),
  maxFileBytes: z.number().optional(),
});

export type Assignment = z.infer<typeof assignmentSchema>;

async function loadLibraries() {
  try {
    return { bullmq: await import('bullmq'), ioredis: await import('ioredis') };
  } catch (error) {
    throw coded('CLUSTER_UNAVAILABLE', 'A cluster needs `npm install bullmq ioredis`', error);
  }
}

function isRedisUrl(url: string): boolean {
  try {
    const { protocol, username, password } = new URL(url);
    decodeURIComponent(`${username}:${password}`);
    return protocol === 'redis:' || protocol === 'rediss:';
  } catch {
    return false;
  }
}

/** Fails if Redis cannot be reached now. Later it reconnects for ever, and tells `warn` of outages. */
export async function connect(url: string, warn: (message: string) => void) {
  // No message holds the URL, because it may hold a password.
  if (!isRedisUrl(url)) {
    const expected = 'a URL like redis://host:6379, with any password percent-encoded';
    throw new HyperfeaturesError('INVALID_OPTION', `Expected redis to be ${expected}`);
  }
  const place = `Redis at ${new URL(url).host}`;
  const { bullmq, ioredis } = await loadLibraries();
  const connection = new ioredis.Redis(url, {
    lazyConnect: true,
    maxRetriesPerRequest: null, // BullMQ's workers insist on it.
    retryStrategy: (attempt) => Math.min(200 * attempt, 2000),
  });

  let cause: unknown;
  connection.on('error', (error) => {
    cause ??= error;
  });
  try {
    await connection.connect();
  } catch (error) {
    connection.disconnect();
    throw coded('CLUSTER_UNAVAILABLE', `${place} cannot be used`, cause ?? error);
  }

  let isDown = false;
  connection.on('reconnecting', () => {
    if (!isDown) warn(`${place} is away; waiting for it`);
    isDown = true;
  });
  connection.on('ready', () => {
    isDown = false;
  });
  return { Queue: bullmq.Queue, Worker: bullmq.Worker, connection };
}

// The connection to Redis.

import { isIP } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { coded, HyperfeaturesError } from '../base/errors.js';

/** ioredis's own connect timeout, applied to the server's first reply, on which it sets none. */
const ANSWER_MILLISECONDS = 10_000;

async function loadLibraries() {
  try {
    return { bullmq: await import('bullmq'), ioredis: await import('ioredis') };
  } catch (error) {
    throw coded('CLUSTER_UNAVAILABLE', 'A cluster needs `npm install bullmq ioredis`', error);
  }
}

function parseUrl(text: string): URL {
  try {
    const url = new URL(text);
    decodeURIComponent(`${url.username}:${url.password}`);
    if (/^rediss?:\/\//.test(url.href)) return url;
  } catch {}
  // No message holds the URL, because it may hold a password.
  const expected = 'a URL like redis://host:6379, with any password percent-encoded';
  throw new HyperfeaturesError('INVALID_OPTION', `Expected redis to be ${expected}`);
}

/**
 * Works around ioredis, which detects TLS only in a lower-case scheme, lets the URL's query
 * override its options, and sends no SNI name by default. An IP address is not a valid one (RFC
 * 6066, section 3).
 */
function addressOf(given: URL) {
  const url = new URL(given);
  const isTls = url.protocol === 'rediss:' || Boolean(url.searchParams.get('tls'));
  url.searchParams.delete('tls');
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return { href: url.href, tls: isTls ? { servername: isIP(host) ? undefined : host } : undefined };
}

/** Connects, and refuses a server on which the queues would fail later. */
async function open(connection: Redis): Promise<void> {
  await connection.connect();
  const info = await connection.info();
  if (/^cluster_enabled:1/m.test(info)) {
    throw new Error('it is a node of a Redis Cluster. Use a single Redis server');
  }
  if (/^role:slave/m.test(info)) throw new Error('it is a replica. Use its primary');
}

async function timeOut(): Promise<never> {
  await setTimeout(ANSWER_MILLISECONDS, undefined, { ref: false });
  throw new Error('it does not answer');
}

export type Link = Awaited<ReturnType<typeof connect>>;

/** Fails if Redis cannot be used now. Later it reconnects for ever, and tells `warn` of outages. */
export async function connect(text: string, warn: (message: string) => void) {
  const url = parseUrl(text);
  const place = `Redis at ${url.host}`;
  const { bullmq, ioredis } = await loadLibraries();
  const { href, tls } = addressOf(url);
  const connection = new ioredis.Redis(href, {
    tls,
    lazyConnect: true,
    maxRetriesPerRequest: null, // BullMQ's workers insist on it.
    retryStrategy: (attempt) => Math.min(200 * attempt, 2000),
  });

  // The event has the cause, where connect() says only that the connection closed.
  const failure = new Promise<never>((_, reject) => connection.on('error', reject));
  try {
    await Promise.race([failure, open(connection), timeOut()]);
  } catch (error) {
    connection.disconnect();
    throw coded('CLUSTER_UNAVAILABLE', `${place} cannot be used`, error);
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

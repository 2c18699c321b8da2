// `encode` to a file: freeze the list, encode the shards that are missing, and merge them in order.

import { createHash, randomUUID } from 'node:crypto';
import { statfs } from 'node:fs/promises';
import path from 'node:path';
import { HyperfeaturesError } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { holdingLock } from '../formats/lock.js';
import { formatFor } from '../formats/tables/index.js';
import { type Counts, checkSiblings, filesOf } from '../formats/tables/output.js';
import type { Example } from '../images/example.js';
import type { Model } from '../model/model.js';
import type { Job } from '../runtime/job.js';
import { ErrorBudget, outagesIn } from './budget.js';
import { Checkpoint, clearCheckpoint, holdsWork, type Shard } from './checkpoint.js';
import { freezeList } from './list.js';
import { merge, originOf } from './merge.js';
import { encodeShards, findFalseFailure } from './shards.js';
import type { Watcher } from './watcher.js';

/** Gets shards encoded and stored, here or elsewhere, and yields each in any order. */
export type ShardRunner = (checkpoint: Checkpoint, indices: number[]) => AsyncIterable<Shard>;

export interface EncodeRun {
  model: Model;
  job: Job;
  watcher: Watcher;
  /** The INPUT arguments, and their images. */
  inputs: string[];
  examples: AsyncIterable<Example>;
  /** Whether a list with no image is a finished job, as it is for a daily part. */
  mayBeEmpty: boolean;
  output: string;
  resume?: boolean;
  restart?: boolean;
  maxErrors?: number;
  /** Default: this process encodes them. */
  runShards?: ShardRunner;
}

/** A shard is what a crash can lose, and is held in memory whole. */
const shardSizeFor = (dimensions: number) =>
  Math.max(16, Math.min(256, Math.floor(2 ** 21 / dimensions)));

/** Starting the pool takes as long as this many images. */
const INLINE_IMAGES = 8;

export function inlineIfTiny<Run extends { model: Model; job: Job }>(
  run: Run,
  images?: number,
): Run {
  if (images === undefined || images > INLINE_IMAGES) return run;
  run.model.runInline();
  return { ...run, job: run.job.inline() };
}

const digestOf = (inputs: string[]) =>
  createHash('sha256')
    .update(inputs.map((input) => path.resolve(input)).join('\0'))
    .digest('hex');

async function resumed({ model, inputs, watcher }: EncodeRun, folder: string) {
  const checkpoint = await Checkpoint.open(folder);
  if (!checkpoint) {
    watcher.note(`There is no checkpoint in ${folder}, so the run starts from the beginning`);
    return undefined;
  }
  const { manifest } = checkpoint;
  const refuse = (cause: string) =>
    new HyperfeaturesError(
      'CHECKPOINT_MISMATCH',
      `${folder} ${cause}. Give that again, or use --restart`,
    );
  if (manifest.model !== model.hash) {
    throw refuse(`was made with the model ${manifest.model.slice(0, 12)}`);
  }
  if (!inputs.some((input) => input === manifest.input || path.resolve(input) === manifest.input)) {
    throw refuse(`was made from ${manifest.input}`);
  }
  if (manifest.arguments !== digestOf(inputs)) {
    watcher.warn('the inputs have changed, and those that are new are left for a later run');
  }
  watcher.note(`Resuming from ${folder}, with the list of images that it froze`);
  return checkpoint;
}

async function started(run: EncodeRun, folder: string): Promise<Checkpoint> {
  const { model, job, inputs, watcher } = run;
  if (!run.resume && !run.restart && (await holdsWork(folder))) {
    const choice = 'Use --resume to go on with it, or --restart to discard it';
    throw new HyperfeaturesError(
      'CHECKPOINT_EXISTS',
      `${folder} holds an unfinished run. ${choice}`,
    );
  }
  await clearCheckpoint(folder);
  const shardSize = shardSizeFor(model.dimensions);
  const freezing = freezeList(folder, run.examples, shardSize, (done) => {
    job.throwIfAborted();
    watcher.progress({ stage: 'listing', done });
  });
  const list = await job.abortable(freezing);
  if (list.images === 0 && !run.mayBeEmpty) {
    throw new HyperfeaturesError('NO_IMAGES', `There is no image in ${inputs.join(', ')}`);
  }
  const input = inputs[0] === '-' ? '-' : path.resolve(inputs[0]);
  const { hash, dimensions } = model;
  return Checkpoint.create(folder, {
    run: randomUUID(),
    model: hash,
    dimensions,
    directory: process.cwd(),
    input,
    arguments: digestOf(inputs),
    list,
  });
}

function bytesText(bytes: number): string {
  const power = Math.min(Math.max(Math.floor(Math.log10(bytes || 1) / 3), 1), 4);
  return `${Number((bytes / 1000 ** power).toPrecision(2))} ${' kMGT'[power]}B`;
}

async function announce(
  { output, watcher }: EncodeRun,
  { manifest, folder }: Checkpoint,
): Promise<void> {
  const { images } = manifest.list;
  const numbers = images * manifest.dimensions;
  const bytes = numbers * formatFor(output).numberBytes;
  const size = `${images.toLocaleString('en')} x ${manifest.dimensions} numbers`;
  watcher.note(
    `${output} will take about ${bytesText(bytes)} (${size}), and its checkpoint ${bytesText(4 * numbers)} meanwhile`,
  );
  const disk = await statfs(folder).catch(() => undefined); // Not every file system tells.
  const free = disk?.blocks ? disk.bavail * disk.bsize : Number.POSITIVE_INFINITY;
  if (free < bytes + 4 * numbers) watcher.warn(`only ${bytesText(free)} of that disk is free`);
}

/** Whether a stored shard's failures stand. Their storage may be back, or their limit raised. */
async function stillHolds({ model, job }: EncodeRun, checkpoint: Checkpoint, shard: Shard) {
  if (shard.failures.length === 0) return true;
  const outages = outagesIn(shard.failures, checkpoint.sizeOf(shard.index));
  if (outages.isAny || outages.last > 0) return false;
  return !(await findFalseFailure(model, checkpoint, shard, job.signal));
}

/** Brings every shard into the checkpoint, unless too many images fail. */
async function complete(run: EncodeRun, checkpoint: Checkpoint): Promise<void> {
  const { model, job, watcher } = run;
  const { images: total, shardSize } = checkpoint.manifest.list;
  const budget = new ErrorBudget(
    run.maxErrors,
    'Nothing is lost: mend the cause and use --resume, with a higher --max-errors to accept the failures',
  );
  const spend = ({ index, failures }: Shard) => {
    for (const failure of failures) {
      budget.spend({ ...failure, position: index * shardSize + failure.position }, total);
    }
  };

  let done = 0;
  const missing: number[] = [];
  for (const index of range(checkpoint.shards)) {
    job.throwIfAborted();
    const shard = await checkpoint.read(index);
    if (shard && (await stillHolds(run, checkpoint, shard))) {
      spend(shard);
      done += checkpoint.sizeOf(index);
      watcher.progress({ stage: 'checking', done, total });
    } else {
      if (shard) await checkpoint.forget(index);
      missing.push(index);
    }
  }

  const advance = (images: number) => {
    done += images;
    watcher.progress({ stage: 'encoding', done, total });
  };
  advance(0);
  const shards =
    run.runShards?.(checkpoint, missing) ??
    encodeShards(model, checkpoint, missing, { signal: job.signal, onImage: () => advance(1) });
  for await (const shard of shards) {
    if (run.runShards) advance(checkpoint.sizeOf(shard.index));
    const entries =
      shard.failures.length + shard.warnings.length > 0
        ? await checkpoint.entries(shard.index)
        : [];
    for (const { position, message } of shard.warnings)
      watcher.warnOf(entries[position].path, message);
    for (const { position, message } of shard.failures) {
      watcher.skipped(entries[position].path, message);
    }
    spend(shard);
  }
  budget.finish(total);
}

/** A checkpoint is kept if it holds work, or a list from stdin, which cannot be read again. */
async function settleAfter(error: unknown, { inputs, watcher }: EncodeRun, folder: string) {
  const { code } = error as HyperfeaturesError;
  const holdsStdin = inputs.includes('-') && (await Checkpoint.open(folder));
  if (code === 'NO_IMAGES' || !(holdsStdin || (await holdsWork(folder)))) {
    await clearCheckpoint(folder);
  } else if (['ABORTED', 'OUTPUT_FAILED', 'CLUSTER_FAILED', 'THREAD_FAILED'].includes(code)) {
    watcher.warn('use --resume to go on from the checkpoint');
  }
}

export function encodeToFile(run: EncodeRun): Promise<Counts> {
  const folder = filesOf(run.output).workspace;
  return holdingLock(folder, run.output, async () => {
    const earlier = run.resume ? await resumed(run, folder) : undefined;
    try {
      const checkpoint = earlier ?? (await started(run, folder));
      await checkSiblings(run.output, originOf(checkpoint));
      await announce(run, checkpoint);
      const sized = inlineIfTiny(run, checkpoint.manifest.list.images);
      await complete(sized, checkpoint);
      const counts = await merge(sized, checkpoint);
      await clearCheckpoint(folder);
      return counts;
    } catch (error) {
      await settleAfter(error, run, folder).catch(() => {}); // The first error is the one to tell.
      throw error;
    }
  });
}

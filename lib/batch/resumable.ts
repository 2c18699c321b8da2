// A run to a file: freeze the list, compute the shards that are missing, and merge them in order.

import { createHash, randomUUID } from 'node:crypto';
import { statfs } from 'node:fs/promises';
import path from 'node:path';
import { HyperfeaturesError } from '../base/errors.js';
import { clamp, range } from '../base/matrix.js';
import { holdingLock } from '../formats/lock.js';
import { formatFor } from '../formats/tables/index.js';
import { checkSiblings, filesOf } from '../formats/tables/record.js';
import { ErrorBudget, outagesIn } from './budget.js';
import { Checkpoint, clearCheckpoint, hasFailures, holdsWork, type Shard } from './checkpoint.js';
import { freezeList } from './list.js';
import { merge } from './merge.js';
import { type RunCounts, tellOf } from './outcomes.js';
import { columnsOf, describeRequest, holdsMaps, type Request } from './request.js';
import { type BatchRun, inlineIfTiny } from './run.js';
import { computeShards, findFalseFailure, unpackShard } from './shards.js';

/** Gets shards computed and stored, here or elsewhere, and yields each in any order. */
export type ShardRunner = (checkpoint: Checkpoint, indices: number[]) => AsyncIterable<Shard>;

export interface ResumableRun extends BatchRun {
  resume?: boolean;
  restart?: boolean;
  /** Default: this process computes them. */
  runShards?: ShardRunner;
}

/** A shard is held in memory whole, so it should take no more than this. */
const SHARD_BYTES = 2 ** 23;
/** A shard is what a crash can lose. */
const MAX_SHARD_IMAGES = 256;
/** With fewer, storing the shards would take a noticeable share of a run on small images. */
const MIN_SHARD_IMAGES = 16;
/** A document has a probability and a score for each class, as text and under the class's name. */
const DOCUMENT_BYTES_PER_CLASS = 64;

function shardSizeFor(request: Request, dimensions: number): number {
  if (holdsMaps(request)) return MIN_SHARD_IMAGES;
  const rowBytes = dimensions * (request.documents ? DOCUMENT_BYTES_PER_CLASS : 4);
  return clamp(Math.floor(SHARD_BYTES / rowBytes), MIN_SHARD_IMAGES, MAX_SHARD_IMAGES);
}

const digestOf = (inputs: string[]) =>
  createHash('sha256')
    .update(inputs.map((input) => path.resolve(input)).join('\0'))
    .digest('hex');

async function resumed({ model, request, inputs, watcher }: ResumableRun, folder: string) {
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
  const command = describeRequest(manifest.request, manifest.directory);
  if (command !== describeRequest(request, '.')) throw refuse(`was made by ${command}`);
  if (!inputs.some((input) => input === manifest.input || path.resolve(input) === manifest.input)) {
    throw refuse(`was made from ${manifest.input}`);
  }
  if (manifest.arguments !== digestOf(inputs)) {
    watcher.warn('the inputs have changed, and those that are new are left for a later run');
  }
  watcher.note(`Resuming from ${folder}, with the list of images that it froze`);
  return checkpoint;
}

async function started(run: ResumableRun, folder: string): Promise<Checkpoint> {
  const { model, job, request, inputs, watcher } = run;
  if (!run.resume && !run.restart && (await holdsWork(folder))) {
    const choice = 'Use --resume to go on with it, or --restart to discard it';
    throw new HyperfeaturesError(
      'CHECKPOINT_EXISTS',
      `${folder} holds an unfinished run. ${choice}`,
    );
  }
  await clearCheckpoint(folder);
  const dimensions = columnsOf(model, request).length;
  const shardSize = shardSizeFor(request, dimensions);
  const needs = {
    cocoClasses: request.coco ? model.classes : undefined,
    groundTruth: request.overlays !== undefined,
  };
  const freezing = freezeList(folder, run.examples, { shardSize, ...needs }, (done) => {
    job.throwIfAborted();
    watcher.progress({ stage: 'listing', done });
  });
  const list = await job.abortable(freezing);
  if (list.images === 0 && !run.mayBeEmpty) {
    throw new HyperfeaturesError('NO_IMAGES', `There is no image in ${inputs.join(', ')}`);
  }
  const input = inputs[0] === '-' ? '-' : path.resolve(inputs[0]);
  return Checkpoint.create(folder, {
    run: randomUUID(),
    model: model.hash,
    request,
    dimensions,
    directory: process.cwd(),
    input,
    arguments: digestOf(inputs),
    list,
  });
}

function bytesText(bytes: number): string {
  const power = clamp(Math.floor(Math.log10(bytes || 1) / 3), 1, 4);
  return `${Number((bytes / 1000 ** power).toPrecision(2))} ${' kMGT'[power]}B`;
}

async function announce(
  { output, watcher }: ResumableRun,
  { manifest, folder }: Checkpoint,
): Promise<void> {
  if (manifest.request.documents) return; // Their size depends on the images.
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
async function stillHolds(run: ResumableRun, checkpoint: Checkpoint, shard: Shard) {
  if (!hasFailures(shard)) return true;
  const outages = outagesIn(shard.failures, checkpoint.sizeOf(shard.index));
  if (outages.isAny || outages.last > 0) return false;
  return !(await findFalseFailure(run, checkpoint, shard));
}

/** Brings every shard into the checkpoint, unless too many images fail. */
async function complete(run: ResumableRun, checkpoint: Checkpoint): Promise<void> {
  const { job, request, watcher } = run;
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

  const stage = request.content === 'features' ? 'encoding' : 'predicting';
  const advance = (images: number) => {
    done += images;
    watcher.progress({ stage, done, total });
  };
  advance(0);
  const shards =
    run.runShards?.(checkpoint, missing) ??
    computeShards(run, checkpoint, missing, { onImage: () => advance(1) });
  for await (const shard of shards) {
    if (run.runShards) advance(checkpoint.sizeOf(shard.index));
    if (hasFailures(shard) || shard.warnings.length > 0) {
      for (const outcome of await unpackShard(checkpoint, shard)) tellOf(run, outcome);
    }
    spend(shard);
  }
  budget.finish(total);
}

/** A checkpoint is kept if it holds work, or a list from stdin, which cannot be read again. */
async function settleAfter(error: unknown, { inputs, watcher }: ResumableRun, folder: string) {
  const { code } = error as HyperfeaturesError;
  const holdsStdin = inputs.includes('-') && (await Checkpoint.open(folder));
  if (code === 'NO_IMAGES' || !(holdsStdin || (await holdsWork(folder)))) {
    await clearCheckpoint(folder);
  } else if (['ABORTED', 'OUTPUT_FAILED', 'CLUSTER_FAILED', 'THREAD_FAILED'].includes(code)) {
    watcher.warn('use --resume to go on from the checkpoint');
  }
}

export function runResumably(run: ResumableRun): Promise<RunCounts> {
  const folder = filesOf(run.output).workspace;
  return holdingLock(folder, run.output, async () => {
    const earlier = run.resume ? await resumed(run, folder) : undefined;
    try {
      const checkpoint = earlier ?? (await started(run, folder));
      const { model, request, list } = checkpoint.manifest;
      await checkSiblings(run.output, { model, content: request.content }, list.hash);
      await announce(run, checkpoint);
      const sized = inlineIfTiny(run, list.images);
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

// Online training: the paper's Algorithm 2, in constant memory.

import { HyperfeaturesError } from '../../base/errors.js';
import { Random, seedFor } from '../../base/random.js';
import type { MaskScheme } from '../../datasets/annotations/mask.js';
import { type Example, memoryOf } from '../../images/example.js';
import type { Run } from '../../images/run.js';
import type { AnyIterable } from '../../runtime/job.js';
import type { Encoder } from '../levels.js';
import type { EncoderSettings } from '../settings.js';
import { learnInBatch } from './batch.js';
import { fingerprintOf, loadState, type OnlineState, saveState } from './checkpoint.js';
import { withReduction } from './reduction.js';
import { loadSample } from './sample.js';
import { BATCH_IMAGES, OnlineUpdater } from './stepwise.js';

/** What an encoder learns from. */
export interface Source {
  list(): AnyIterable<Example>;
  /** Whether the examples can be listed more than once. */
  isRepeatable: boolean;
  /** How their masks are read. */
  masks?: MaskScheme;
  /** The file in which online training keeps its progress. */
  checkpoint?: string;
}

/** The images that initialise the levels: some 100,000 patches, as in batch training. */
const STARTING_IMAGES = 48;

/** The time between checkpoints, and so the most work that a crash can lose. */
const CHECKPOINT_MILLISECONDS = 5000;

/**
 * The size of the shuffle buffer. Folders list one class after another, which would bias the
 * updates.
 */
const SHUFFLE_BYTES = 2 ** 26;

/** Its path and its object take about 512 bytes. */
const bytesHeldBy = (example: Example) => 512 + (memoryOf(example)?.byteLength ?? 0);

async function* shuffled(examples: AnyIterable<Example>, random: Random) {
  const held: Example[] = [];
  let bytes = 0;
  for await (const example of examples) {
    held.push(example);
    bytes += bytesHeldBy(example);
    while (bytes > SHUFFLE_BYTES) {
      const chosen = random.below(held.length);
      const leaving = held[chosen];
      held[chosen] = held[held.length - 1];
      held.pop();
      bytes -= bytesHeldBy(leaving);
      yield leaving;
    }
  }
  yield* random.shuffle(held);
}

async function take<T>(items: AsyncIterator<T>, count: number): Promise<T[]> {
  const taken: T[] = [];
  while (taken.length < count) {
    const next = await items.next();
    if (next.done) break;
    taken.push(next.value);
  }
  return taken;
}

export async function learnOnline(
  run: Run,
  settings: EncoderSettings,
  source: Source,
): Promise<Encoder> {
  const { job } = run;
  const { checkpoint, masks } = source;
  if (settings.passes > 1 && !source.isRepeatable) {
    const message = 'A stream can be read only once: give one pass, or a folder, list or array';
    throw new HyperfeaturesError('INVALID_OPTION', message);
  }
  async function* allPasses() {
    for (let pass = 0; pass < settings.passes; pass++) {
      yield* shuffled(source.list(), new Random(seedFor(settings.seed, 'pass', pass)));
    }
  }
  const examples = allPasses();
  const next = (count: number) => job.abortable(take(examples, count));

  let state: OnlineState | undefined;
  let saved = Number.NEGATIVE_INFINITY;
  async function save(): Promise<void> {
    if (checkpoint !== undefined && state) await saveState(checkpoint, settings, state);
    saved = performance.now();
  }

  try {
    // 1. Run Algorithm 1 on a few images.
    const first = await next(STARTING_IMAGES);
    const start = checkpoint === undefined ? '' : fingerprintOf(first);
    if (checkpoint !== undefined) state = await loadState(checkpoint, settings, start);
    state ??= {
      start,
      encoder: (await learnInBatch(run, settings, first, masks)).encoder,
      batches: 0,
    };
    // 2. Update the codebooks of all levels together, from all images.
    const early = [...first];
    const updater = new OnlineUpdater(run, settings.seed, state.encoder);
    for (let turn = 0; ; turn++) {
      run.progress('learning online', STARTING_IMAGES + turn * BATCH_IMAGES);
      if (performance.now() - saved > CHECKPOINT_MILLISECONDS) await save();
      const batch = await next(BATCH_IMAGES);
      if (batch.length === 0) break;
      if (settings.dimensions > 0 && early.length < settings.sampleImages) early.push(...batch);
      if (turn < state.batches) continue; // The checkpoint has seen it.
      state = {
        start,
        encoder: await updater.update(state.encoder, batch, turn),
        batches: turn + 1,
      };
    }
    const { encoder } = state;
    if (settings.dimensions === 0) return encoder;
    // The final projection is learned from the first images.
    const images = await loadSample(run, early, {
      preparation: encoder.preparation,
      masks,
      seed: settings.seed,
    });
    return await withReduction(run, settings, encoder, images);
  } finally {
    examples.return().catch(() => {});
    await save();
  }
}

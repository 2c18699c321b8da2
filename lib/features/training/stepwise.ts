// The updates of online training.
//
// Each update is a step of stepwise EM (Cappé and Moulines). A mini-batch's sufficient statistics
// are blended with those that the current parameters imply, and the stage's usual M-step runs on
// the blend. The step size decays slowly, so that upper levels can track the lower ones.

import { type Rows, sum } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Run } from '../../images/run.js';
import { decodeImage, workingImage } from '../../images/working.js';
import { learnerOf } from '../../learn/coder.js';
import { variationalEm } from '../../learn/lda.js';
import { addBlocks, type Learner } from '../../learn/learner.js';
import type { Context } from '../../runtime/context.js';
import { defineOperation } from '../../runtime/operation.js';
import { type Shared, sharedDoubles, sharedFloats, sharing, unpack } from '../../runtime/shared.js';
import { climb, type Encoder, type Level, type LevelState } from '../levels.js';
import { cropsOf } from './crops.js';

/** The mini-batch size. It is fixed, so that the number of threads does not change the result. */
export const BATCH_IMAGES = 16;

/** Batch t has the step size (t + 2)^-DECAY. Stepwise EM converges for a decay in (0.5, 1]. */
const DECAY = 0.6;

/** One learned stage of a level. Its statistics are its learner's, and then its count of rows. */
interface Stage {
  size: number;
  accumulate(context: Context, state: LevelState, sums: Float32Array): void;
  update(context: Context, sums: Float64Array, step: number): Promise<Partial<Level>>;
}

function stage<Parameters>(
  learner: Learner<Parameters>,
  parameters: Parameters,
  rowsOf: (state: LevelState) => Rows,
  store: (parameters: Parameters) => Partial<Level>,
): Stage {
  const size = learner.size(parameters);
  return {
    size: size + 1,
    accumulate(context, state, sums) {
      learner.accumulate(context, parameters, rowsOf(state), sums.subarray(0, size), 0);
      sums[size] = rowsOf(state).rows;
    },
    async update(context, sums, step) {
      const statistics = sums.subarray(0, size);
      const remembered = sums[size] * (1 / step - 1);
      learner.recall?.(parameters, statistics, remembered);
      return store(await learner.update(context, parameters, statistics, sums[size] + remembered));
    },
  };
}

function stagesOf({ coder, topics }: Level): Stage[] {
  const coding = stage(
    learnerOf(coder),
    coder.mixture,
    ({ features }) => features.values,
    (mixture) => ({ coder: { ...coder, mixture } }),
  );
  if (!topics) return [coding];
  const modelling = stage(
    variationalEm,
    { ...topics.lda, learnsAlpha: true },
    ({ documents, codes }) => (documents ?? codes).values,
    ({ learnsAlpha: _, ...lda }) => ({ topics: { ...topics, lda } }),
  );
  return [coding, modelling];
}

interface Batch {
  encoder: Shared<Encoder>;
  limits: ImageLimits;
  seed: number;
  /** Where each image of the batch puts its statistics. */
  slots: Float32Array[];
}

const accumulateImages = defineImageOperation(
  import.meta.url,
  'accumulate',
  async (context, { image, index }, batch: Batch, { warn }) => {
    const { preparation, streams } = unpack(batch.encoder);
    const working = workingImage(
      context,
      await decodeImage(image, preparation, batch.limits),
      warn,
    );
    const random = new Random(seedFor(batch.seed, index));
    // A large image gives one random crop, with twice the usual side.
    const [part] = cropsOf(working, {
      patch: 2 * preparation.patch,
      pixels: 0,
      objects: [],
      random,
    });
    let sums = batch.slots[index].fill(0);
    for (const stream of streams) {
      // For l = 0, ..., N: gather level l's statistics, and calculate F(l + 1) as in Algorithm 1.
      for (const state of climb(context, stream, part)) {
        for (const { size, accumulate } of stagesOf(state.level)) {
          accumulate(context.nested, state, sums.subarray(0, size));
          sums = sums.subarray(size);
        }
      }
    }
  },
);

const updateLevels = defineOperation(
  import.meta.url,
  'update',
  async (context, input: { encoder: Encoder; totals: Float64Array; step: number }) => {
    const encoder = structuredClone(input.encoder);
    let sums = input.totals;
    for (const level of encoder.streams.flatMap(({ levels }) => levels)) {
      for (const { size, update } of stagesOf(level)) {
        Object.assign(level, await update(context, sums.subarray(0, size), input.step));
        sums = sums.subarray(size);
      }
    }
    return encoder;
  },
);

/** Step 2 of Algorithm 2: updates every level from one batch of images after another. */
export class OnlineUpdater {
  readonly #slots: Float32Array[];
  readonly #totals: Float64Array;

  constructor(
    private readonly run: Run,
    private readonly seed: number,
    start: Encoder,
  ) {
    const stages = start.streams.flatMap(({ levels }) => levels.flatMap(stagesOf));
    this.#totals = sharedDoubles(sum(stages.map(({ size }) => size)));
    this.#slots = Array.from({ length: BATCH_IMAGES }, () => sharedFloats(this.#totals.length));
  }

  /** The encoder after batch number `turn`. */
  async update(encoder: Encoder, examples: Example[], turn: number): Promise<Encoder> {
    const { run } = this;
    const { job } = run;
    const filled: Float32Array[] = [];
    await sharing(encoder, async (shared) => {
      const batch = {
        encoder: shared,
        slots: this.#slots,
        seed: seedFor(this.seed, turn),
      };
      for await (const { index } of run.mapImages(undefined, accumulateImages, examples, batch)) {
        filled.push(this.#slots[index]);
      }
    });
    if (filled.length === 0) return encoder;

    const totals = this.#totals.fill(0);
    await job.run(addBlocks, { slots: filled, totals });
    const step = (filled.length / BATCH_IMAGES) * (turn + 2) ** -DECAY;
    return job.run(updateLevels, { encoder, totals, step });
  }
}

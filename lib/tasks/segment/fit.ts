// Trains the two networks together, by stochastic gradient descent on crops.

import { addColumnSums, type Matrix, range } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { type DiceSums, noSums, withBatch } from '../../learn/network/loss.js';
import { type Descent, descend } from '../../learn/network/muon.js';
import {
  absorbScale,
  countParameters,
  initialise,
  layersIn,
} from '../../learn/network/parameters.js';
import type { Job, Reporter } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { sharedCopy, sharedFloats } from '../../runtime/shared.js';
import { type Crops, QUARTERS } from './crops.js';
import { type ContextScale, cropGradient, type Learning, networksIn } from './gradient.js';

/** The crops of one step. Each may go to another thread. */
export const BATCH = 4;

const SCHEDULE = { peakRate: 0.015, weightDecay: 0.05 };

/** The deviation that the perceptron's inputs are scaled to. */
const CONTEXT_DEVIATION = 0.5;

/** Keeps the scale finite if every context is the same. */
const MIN_DEVIATION = 1e-3;

const measureContexts = defineOperation(
  import.meta.url,
  'measure contexts',
  (_, { data, rows, cols }: Matrix): ContextScale => {
    const contexts = { data, rows: rows * QUARTERS, cols: cols / QUARTERS };
    const sums = new Float64Array(contexts.cols);
    addColumnSums(contexts, sums);
    const mean = Float32Array.from(sums, (total) => total / contexts.rows);
    let squares = 0;
    for (let at = 0; at < data.length; at++) squares += (data[at] - mean[at % mean.length]) ** 2;
    const deviation = Math.max(Math.sqrt(squares / data.length), MIN_DEVIATION);
    return { mean, deviation, gain: CONTEXT_DEVIATION / deviation };
  },
);

interface Fitting extends Learning, Omit<Descent, 'shapes'> {
  seed: number;
}

/** A step, and its crops. */
interface Batch {
  step: number;
  chosen: number[];
}

function samplesOf({ gradients, seed, ...learning }: Fitting, batch: Batch, dice: DiceSums) {
  const count = learning.parameters.length;
  return batch.chosen.map((crop, sample) => ({
    ...learning,
    dice,
    crop,
    gradient: gradients.subarray((1 + sample) * count, (2 + sample) * count),
    seed: seedFor(seed, batch.step, sample),
  }));
}

const update = defineOperation(
  import.meta.url,
  'update',
  (context, { step, shapes, ...descent }: Fitting & { step: number }) =>
    descend(context, { ...descent, shapes: [...shapes.detail, ...shapes.context] }, step),
);

/** On one thread, this many steps are one operation, which saves a quarter of the time. */
const STEPS_TOGETHER = 10;

const takeSteps = defineOperation(
  import.meta.url,
  'steps',
  (context, input: { fitting: Fitting; batches: Batch[]; dice: DiceSums }) =>
    input.batches.reduce((dice, batch) => {
      const sums = samplesOf(input.fitting, batch, dice).map((one) => cropGradient(context, one));
      update.run(context, { ...input.fitting, step: batch.step });
      return withBatch(dice, sums);
    }, input.dice),
);

const gradientOfCrop = defineOperation(import.meta.url, 'gradient', cropGradient);

/** The same, with each crop on a thread of its own. */
async function spreadSteps(job: Job, fitting: Fitting, batches: Batch[], before: DiceSums) {
  let dice = before;
  for (const batch of batches) {
    const sums = samplesOf(fitting, batch, dice).map((one) => job.run(gradientOfCrop, one));
    dice = withBatch(dice, await Promise.all(sums));
    await job.run(update, { ...fitting, step: batch.step });
  }
  return dice;
}

/** Every crop once, in random order, again and again. */
function* epochsOf(count: number, random: Random): Generator<number, never> {
  for (;;) yield* random.shuffle(range(count));
}

export async function fitNetworks(
  run: Reporter,
  crops: Crops,
  shapes: Learning['shapes'],
  {
    steps,
    seed,
    ...images
  }: { steps: number; seed: number } & Pick<Learning, 'hasLuma' | 'isInvariant'>,
) {
  const { job } = run;
  const all = [...shapes.detail, ...shapes.context];
  const count = countParameters(all);
  const [parameters, gradients] = [sharedFloats(count), sharedFloats((1 + BATCH) * count)];
  const random = new Random(seedFor(seed, 'descent'));
  initialise(layersIn(parameters, all), random);
  const measured = await job.run(measureContexts, crops.contexts);
  const contextScale = { ...measured, mean: sharedCopy(measured.mean) };

  const order = epochsOf(crops.pixels.rows, random);
  let dice = noSums(all[all.length - 1].outputs);
  const learning = { crops, ...images, contextScale, shapes, parameters };
  const fitting = { ...learning, gradients, ...SCHEDULE, steps, seed };
  for (let first = 0; first < steps; first += STEPS_TOGETHER) {
    const batches = range(Math.min(STEPS_TOGETHER, steps - first)).map((index) => ({
      step: first + index,
      chosen: range(BATCH).map(() => order.next().value),
    }));
    dice = await (job.threads === 1
      ? job.run(takeSteps, { fitting, batches, dice })
      : spreadSteps(job, fitting, batches, dice));
    run.progress('training', first + batches.length, steps);
  }

  const networks = networksIn(new Float32Array(parameters), shapes);
  absorbScale(networks.context[0], contextScale.mean, contextScale.gain);
  return networks;
}

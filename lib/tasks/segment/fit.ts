// Trains the two networks together, by stochastic gradient descent on crops.

import { addColumnSums, type Matrix, range } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { noSums, withBatch } from '../../learn/network/loss.js';
import { type Descent, descend } from '../../learn/network/muon.js';
import {
  absorbScale,
  countParameters,
  initialise,
  layersIn,
} from '../../learn/network/parameters.js';
import type { Reporter } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { sharedCopy, sharedFloats } from '../../runtime/shared.js';
import { type Crops, QUARTERS } from './crops.js';
import { type ContextScale, gradientOfCrop, type Learning, networksIn } from './gradient.js';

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

const update = defineOperation(
  import.meta.url,
  'update',
  (context, { step, ...descent }: Descent & { step: number }) => descend(context, descent, step),
);

/** Every crop once, in random order, again and again. */
function* epochsOf(count: number, random: Random): Generator<number, never> {
  for (;;) yield* random.shuffle(range(count));
}

export async function fitNetworks(
  run: Reporter,
  crops: Crops,
  shapes: Learning['shapes'],
  { steps, seed, hasLuma }: { steps: number; seed: number; hasLuma: boolean },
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
  for (let step = 0; step < steps; step++) {
    const batch = range(BATCH).map((sample) =>
      job.run(gradientOfCrop, {
        crops,
        hasLuma,
        contextScale,
        shapes,
        parameters,
        dice,
        gradient: gradients.subarray((1 + sample) * count, (2 + sample) * count),
        crop: order.next().value,
        seed: seedFor(seed, step, sample),
      }),
    );
    dice = withBatch(dice, await Promise.all(batch));
    await job.run(update, { shapes: all, parameters, gradients, ...SCHEDULE, steps, step });
    run.progress('training', step + 1, steps);
  }

  const networks = networksIn(new Float32Array(parameters), shapes);
  absorbScale(networks.context[0], contextScale.mean, contextScale.gain);
  return networks;
}

// The loss's gradient on one crop, which is first flipped and disturbed at random.

import type { CellGrid } from '../../backend/backend.js';
import { rowOf } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import { type DiceSums, noSums, pixelLoss } from '../../learn/network/loss.js';
import { layersIn } from '../../learn/network/parameters.js';
import { type LayerShape, Network } from '../../learn/network/unet.js';
import type { Context } from '../../runtime/context.js';
import { defineOperation } from '../../runtime/operation.js';
import { CROP, type Crops, planesOfCrop, QUARTERS } from './crops.js';
import { CELL, indicesOf, inputOf, type Scale, type ScaledPlane, type Window } from './input.js';

const env = (name: string, value: number) => Number(process.env[name] ?? value);

/** The standard deviation of a crop's random change of contrast and of level, on each scale. */
const JITTER = { own: env('JO', 0.15), common: env('JC', 0.3) };

/**
 * The noise that is added to a context, in units of its own deviation. Without it, the histograms
 * would identify the training images.
 */
const CONTEXT_NOISE = env('NZ', 2);

/** A context is centred on `mean`, and multiplied by `gain`. `deviation` is its usual one. */
export interface ContextScale {
  mean: Float32Array;
  deviation: number;
  gain: number;
}

export interface Learning {
  crops: Crops;
  contextScale: ContextScale;
  shapes: Record<'detail' | 'context', LayerShape[]>;
  parameters: Float32Array;
}

/** Views of the two networks' layers in an array of parameters. */
export function networksIn(parameters: Float32Array, { detail, context }: Learning['shapes']) {
  const layers = layersIn(parameters, [...detail, ...context]);
  return { detail: layers.slice(0, detail.length), context: layers.slice(detail.length) };
}

/** Only the first plane gets a change of level, since that of chroma would change the colours. */
function jittered(planes: ScaledPlane[], random: Random): ScaledPlane[] {
  const [own, common] = [JITTER.own, JITTER.common].map((deviation) => {
    const [factor, shift] = [Math.exp(deviation * random.normal()), deviation * random.normal()];
    return ({ gain, offset }: Scale, channel: number) => ({
      gain: factor * gain,
      offset: factor * offset + (channel === 0 ? shift : 0),
    });
  });
  return planes.map((one, channel) => ({
    plane: one.plane,
    own: own(one.own, channel),
    common: common(one.common, channel),
  }));
}

function noisyContext(context: Context, row: Float32Array, scale: ContextScale, random: Random) {
  const { mean, deviation, gain } = scale;
  const data = context.floats('crop context', row.length);
  for (let word = 0; word < mean.length; word++) {
    const shift = CONTEXT_NOISE * deviation * random.normal() - mean[word];
    for (let at = word; at < row.length; at += mean.length) data[at] = gain * (row[at] + shift);
  }
  return { data, columns: QUARTERS, rows: 1, depth: mean.length };
}

/** The gradients with respect to both networks' outputs, in scratch memory. */
function outputGradients(
  context: Context,
  [fine, coarse]: CellGrid[],
  labels: Uint8Array,
  window: Window,
  loss: ReturnType<typeof pixelLoss>,
) {
  const ofFine = context.floats('fine gradient', fine.data.length).fill(0);
  const ofCoarse = context.floats('coarse gradient', coarse.data.length).fill(0);
  const { columns, lines } = indicesOf({ rows: CROP, cols: CROP }, window);
  const classes = coarse.depth;
  const scores = new Float64Array(classes + 1);
  for (let y = 0; y < CROP; y++) {
    for (let x = 0; x < CROP; x++) {
      const label = labels[lines[y] + columns[x]];
      if (label === VOID_PIXEL) continue;
      const cell = ((y >> 1) * fine.columns + (x >> 1)) * fine.depth;
      const pixel = cell + (CELL * (y & 1) + (x & 1)) * classes;
      const quarter =
        ((2 * lines[y] < CROP * CROP ? 0 : 2) + (2 * columns[x] < CROP ? 0 : 1)) * classes;
      scores[0] = 0;
      for (let k = 0; k < classes; k++)
        scores[k + 1] = fine.data[pixel + k] + coarse.data[quarter + k];
      loss(scores, label);
      for (let k = 0; k < classes; k++) {
        ofFine[pixel + k] = scores[k + 1];
        ofCoarse[quarter + k] += scores[k + 1];
      }
    }
  }
  return [ofFine, ofCoarse];
}

interface CropStep extends Learning {
  crop: number;
  seed: number;
  dice: DiceSums;
  /** Where the gradient is written. */
  gradient: Float32Array;
}

/** Returns the crop's sums for the Dice term. */
export const gradientOfCrop = defineOperation(
  import.meta.url,
  'gradient',
  (context, { crops, crop, shapes, ...step }: CropStep): DiceSums => {
    const random = new Random(step.seed);
    const window: Window = {
      left: 0,
      top: 0,
      width: CROP,
      height: CROP,
      flips: [random.next() < 0.5, random.next() < 0.5],
    };
    const layers = networksIn(step.parameters, shapes);
    const planes = jittered(planesOfCrop(crops, crop), random);
    const histograms = noisyContext(
      context,
      rowOf(crops.contexts, crop),
      step.contextScale,
      random,
    );
    const fine = new Network(context, 'detail', layers.detail).unet(
      inputOf(context, planes, window),
    );
    const coarse = new Network(context, 'context', layers.context).sequence(histograms);

    const sums = noSums(step.dice.total.length);
    const [ofFine, ofCoarse] = outputGradients(
      context,
      [fine.output, coarse.output],
      crops.labels.subarray(crop * CROP ** 2),
      window,
      pixelLoss(step.dice, sums),
    );
    const gradients = networksIn(step.gradient, shapes);
    fine.back(ofFine, gradients.detail);
    coarse.back(ofCoarse, gradients.context);
    return sums;
  },
);

// The loss's gradient on one crop, which is first flipped, disturbed and perhaps turned at random.

import { type Matrix, rowOf } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import { type DiceSums, lossGradient } from '../../learn/network/loss.js';
import { type LayerShape, Network } from '../../learn/network/network.js';
import { layersIn } from '../../learn/network/parameters.js';
import { applyUnet } from '../../learn/network/unet.js';
import type { Context } from '../../runtime/context.js';

import { CROP, type Crops, QUARTERS } from './crops.js';
import { BLOCK, indicesOf, inputOf, type Scale, type ScaledPlane, type Window } from './input.js';
import { type CropView, randomAngle, turned, viewOf } from './turning.js';

/** The standard deviation of a crop's random change of contrast and of level, on each scale. */
const JITTER = { own: 0.15, common: 0.3 };

/**
 * The noise that is added to a context, in units of its own deviation. Without it, the histograms
 * would identify the training images.
 */
const CONTEXT_NOISE = 2;

/** A context is centred on `mean`, and multiplied by `gain`. `deviation` is its usual one. */
export interface ContextScale {
  mean: Float32Array;
  deviation: number;
  gain: number;
}

export interface Learning {
  crops: Crops;
  hasLuma: boolean;
  isInvariant?: boolean;
  contextScale: ContextScale;
  shapes: Record<'detail' | 'context', LayerShape[]>;
  parameters: Float32Array;
}

/** Views of the two networks' layers in an array of parameters. */
export function networksIn(parameters: Float32Array, { detail, context }: Learning['shapes']) {
  const layers = layersIn(parameters, [...detail, ...context]);
  return { detail: layers.slice(0, detail.length), context: layers.slice(detail.length) };
}

/** Chroma gets no change of level, which would change the colours. */
function jittered(planes: ScaledPlane[], hasLuma: boolean, random: Random): ScaledPlane[] {
  const [own, common] = [JITTER.own, JITTER.common].map((deviation) => {
    const [factor, shift] = [Math.exp(deviation * random.normal()), deviation * random.normal()];
    return ({ gain, offset }: Scale, channel: number) => ({
      gain: factor * gain,
      offset: factor * offset + (hasLuma && channel > 0 ? 0 : shift),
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

/** A flipped crop's labelled pixels: each one's label, and its row in each network's output. */
function labelledPixels(context: Context, view: CropView, window: Window) {
  const { columns, lines } = indicesOf({ rows: CROP, cols: CROP }, window);
  const [labels, fine, coarse] = ['labels', 'fine rows', 'coarse rows'].map((name) =>
    context.integers(name, CROP * CROP),
  );
  let count = 0;
  for (let y = 0; y < CROP; y++) {
    for (let x = 0; x < CROP; x++) {
      const pixel = lines[y] + columns[x];
      labels[count] = view.labels[pixel];
      if (labels[count] === VOID_PIXEL) continue;
      // The U-Net lists its cells line by line, and then each cell's pixels.
      const cell = (y >> 1) * (CROP / BLOCK) + (x >> 1);
      fine[count] = BLOCK * BLOCK * cell + BLOCK * (y & 1) + (x & 1);
      coarse[count++] = view.quarters[pixel];
    }
  }
  return { labels, rows: [fine, coarse], count };
}

/** Adds the rows of `source` that `chosen` lists to those of `out`. */
function gatherRows(source: Float32Array, chosen: Int32Array, { data, rows, cols }: Matrix): void {
  for (let k = 0; k < cols; k++) {
    for (let row = 0; row < rows; row++) data[row * cols + k] += source[chosen[row] * cols + k];
  }
}

/** The transpose of {@link gatherRows}. */
function scatterRows({ data, rows, cols }: Matrix, chosen: Int32Array, out: Float32Array): void {
  for (let k = 0; k < cols; k++) {
    for (let row = 0; row < rows; row++) out[chosen[row] * cols + k] += data[row * cols + k];
  }
}

interface CropStep extends Learning {
  crop: number;
  seed: number;
  dice: DiceSums;
  /** Where the gradient is written. */
  gradient: Float32Array;
}

/** Returns the crop's sums for the Dice term. */
export function cropGradient(
  context: Context,
  { crops, crop, shapes, ...step }: CropStep,
): DiceSums {
  const random = new Random(step.seed);
  const window: Window = {
    left: 0,
    top: 0,
    width: CROP,
    height: CROP,
    flips: [random.next() < 0.5, random.next() < 0.5],
  };
  const layers = networksIn(step.parameters, shapes);
  const asCut = viewOf(crops, crop);
  const view = step.isInvariant ? turned(context, asCut, randomAngle(random)) : asCut;
  const planes = jittered(view.planes, step.hasLuma, random);
  const histograms = noisyContext(context, rowOf(crops.contexts, crop), step.contextScale, random);
  const fine = applyUnet(
    new Network(context, 'detail', layers.detail),
    inputOf(context, planes, window),
  );
  const coarse = new Network(context, 'context', layers.context).sequence(histograms);

  const { labels, rows, count } = labelledPixels(context, view, window);
  const scores = context.matrix('pixel scores', count, coarse.output.depth);
  scores.data.fill(0);
  gatherRows(fine.output.data, rows[0], scores);
  gatherRows(coarse.output.data, rows[1], scores);
  const sums = lossGradient(context, scores, labels, step.dice);

  const { detail, context: ofContext } = networksIn(step.gradient, shapes);
  for (const [index, { output, back }] of [fine, coarse].entries()) {
    const gradient = context.floats('output gradient', output.data.length).fill(0);
    scatterRows(scores, rows[index], gradient);
    back(gradient, [detail, ofContext][index]);
  }
  return sums;
}

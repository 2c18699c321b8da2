// The training set of the networks: square crops around pixels of every label, with their context.
// Its memory is bounded, however many images there are.

import { clamp, FLOATS_PER_MEGABYTE, type Matrix, range, sliceRows } from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { defineStripOperation } from '../../images/strips.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import { move } from '../../runtime/operation.js';
import { type Shared, sharedMatrix, sharing, unpack } from '../../runtime/shared.js';
import { BIN, bandAround, contextLength, contextOf } from './context.js';
import { addWindow, type Scale, type ScaledPlane, sceneOf, type Window } from './input.js';
import { drawPixels, type PixelLabelling, readLabels } from './labels.js';
import type { Features } from './model.js';
import { linesOf, stripLayoutOf } from './scores.js';
import type { Survey } from './survey.js';

/** A crop's side, in pixels. It has the context of the middle of each of its quarters. */
export const CROP = 64;
export const QUARTERS = 4;

/** A row for each crop. The arrays are in shared memory. */
export interface Crops {
  /** Each channel's pixels, one channel after another. */
  pixels: Matrix;
  /** The context of each quarter. */
  contexts: Matrix;
  /** Each channel's own gain and offset, and then the training set's. */
  scales: Matrix;
  labels: Uint8Array;
}

const SCALE_LENGTH = 4;

/** The planes of one crop, as views. */
export const planesOfCrop = ({ pixels, scales }: Crops, crop: number): ScaledPlane[] =>
  range(scales.cols / SCALE_LENGTH).map((channel) => {
    const first = crop * pixels.cols + channel * CROP ** 2;
    const scaleAt = (at: number): Scale => {
      const [gain, offset] = scales.data.subarray(crop * scales.cols + SCALE_LENGTH * channel + at);
      return { gain, offset };
    };
    return {
      plane: { data: pixels.data.subarray(first, first + CROP ** 2), rows: CROP, cols: CROP },
      own: scaleAt(0),
      common: scaleAt(2),
    };
  });

/** A crop's window, and its labels. Pixels beyond the image are void. */
function cropAround(pixel: number, labels: Uint8Array, { width, height }: Size, random: Random) {
  const cornerOf = (centre: number, limit: number) =>
    clamp(Math.round(centre - (CROP * (1 + 4 * random.next())) / 6), 0, Math.max(limit - CROP, 0));
  const [left, top] = [cornerOf(pixel % width, width), cornerOf(Math.floor(pixel / width), height)];
  const own = new Uint8Array(CROP ** 2).fill(VOID_PIXEL);
  for (let y = 0; y < Math.min(CROP, height); y++) {
    const first = (top + y) * width + left;
    own.set(labels.subarray(first, first + Math.min(CROP, width)), y * CROP);
  }
  return { window: { left, top, width: CROP, height: CROP }, labels: own };
}

const AS_IT_IS = { gain: 1, offset: 0 };

function cutStrip(
  context: Context,
  features: Features,
  image: WorkingImage,
  planned: { window: Window; labels: Uint8Array }[],
) {
  const { top, bottom } = linesOf(image);
  const own = planned.filter(({ window }) => window.top >= top && window.top < bottom);
  if (own.length === 0) return [];
  const scene = sceneOf(image.planes, features);
  const band = bandAround(scene, top, bottom + CROP);
  const { data, columns, rows, depth } = contextOf(context, scene, band, features.vocabularies);
  const scales = scene.planes.flatMap(({ own, common }) =>
    [own, common].flatMap(({ gain, offset }) => [gain, offset]),
  );
  return own.map(({ window, labels }) => {
    const pixels = move(new Float32Array(scene.planes.length * CROP ** 2));
    for (const [channel, { plane }] of scene.planes.entries())
      addWindow(plane, window, AS_IT_IS, pixels.subarray(channel * CROP ** 2));
    const contexts = move(new Float32Array(QUARTERS * depth));
    for (const quarter of range(QUARTERS)) {
      const binOf = (corner: number, half: number, count: number) =>
        Math.min(Math.floor((corner + (CROP * (2 * half + 1)) / 4) / BIN), count - 1);
      const bin =
        binOf(window.top - band.top, quarter >> 1, rows) * columns +
        binOf(window.left, quarter & 1, columns);
      contexts.set(data.subarray(bin * depth, (bin + 1) * depth), quarter * depth);
    }
    return { pixels, contexts, scales, labels };
  });
}

interface Cutting extends PixelLabelling {
  features: Shared<Features>;
  /** For each image, the label that each of its crops lies around. */
  orders: Shared<number[][]>;
  seed: number;
  limits: ImageLimits;
}

const cutImages = defineStripOperation(import.meta.url, 'crop', {
  preparation: ({ features }: Cutting) => unpack(features).preparation,
  layout: stripLayoutOf,
  async plan({ size, original }, sample, settings) {
    const labels = await readLabels(sample, settings, original, size);
    const random = new Random(seedFor(settings.seed, 'crops', sample.index));
    const quotas = Map.groupBy(unpack(settings.orders)[sample.index], (label) => label);
    const pixels = drawPixels(labels, (label) => quotas.get(label)?.length ?? 0, random);
    return Array.from(pixels, (pixel) => cropAround(pixel, labels, size, random));
  },
  strip: (context, image, { features, plan }) => cutStrip(context, unpack(features), image, plan),
  join: (_context, strips) => strips.flat(),
});

/**
 * Deals `count` crops to the images. Half lie around background, and the classes share the others
 * equally. The images that have a label take turns, so that small objects count as much as large ones.
 */
function ordersFor({ images, classes }: Survey, count: number): number[][] {
  const holders = [undefined, ...classes].map((label) =>
    range(images.length).filter((index) =>
      label === undefined ? images[index].background > 0 : images[index].extents.has(label),
    ),
  );
  const orders = images.map((): number[] => []);
  const turns = holders.map(() => 0);
  for (let crop = 0; crop < count; crop++) {
    const label = crop % 2 === 1 && holders[0].length > 0 ? 0 : 1 + ((crop >> 1) % classes.length);
    orders[holders[label][turns[label]++ % holders[label].length]].push(label);
  }
  return orders;
}

/** At most `wanted` crops, in at most `memory` megabytes. */
export async function cutCrops(
  run: Run,
  survey: Survey,
  features: Features,
  { masks }: Pick<PixelLabelling, 'masks'>,
  { wanted, memory, seed }: { wanted: number; memory: number; seed: number },
): Promise<Crops> {
  const lengths = {
    pixels: features.channels.length * CROP ** 2,
    contexts: QUARTERS * contextLength(features.vocabularies),
    scales: SCALE_LENGTH * features.channels.length,
  };
  const floats = lengths.pixels + lengths.contexts + lengths.scales + CROP ** 2 / 4;
  const capacity = clamp(Math.floor((memory * FLOATS_PER_MEGABYTE) / floats), 2, wanted);
  const all = ordersFor(survey, capacity);
  const examples = survey.images.filter((_, at) => all[at].length > 0).map((one) => one.example);

  const [pixels, contexts, scales] = Object.values(lengths).map((cols) =>
    sharedMatrix(capacity, cols),
  );
  const labels = new Uint8Array(new SharedArrayBuffer(capacity * CROP ** 2));
  let count = 0;
  await sharing(features, (shared) =>
    sharing(
      all.filter((order) => order.length > 0),
      async (orders) => {
        const settings = { features: shared, orders, masks, classes: survey.classes, seed };
        for await (const { value } of run.mapImages('sampling', cutImages, examples, settings)) {
          for (const crop of value) {
            pixels.data.set(crop.pixels, count * pixels.cols);
            contexts.data.set(crop.contexts, count * contexts.cols);
            scales.data.set(crop.scales, count * scales.cols);
            labels.set(crop.labels, count++ * CROP ** 2);
          }
        }
      },
    ),
  );
  if (count === 0) throw run.noImages('train on');
  return {
    pixels: sliceRows(pixels, 0, count),
    contexts: sliceRows(contexts, 0, count),
    scales: sliceRows(scales, 0, count),
    labels: labels.subarray(0, count * CROP ** 2),
  };
}

// The training set of the networks: square crops around pixels of every label, with their context.
// Its memory is bounded, however many images there are.

import {
  clamp,
  FLOATS_PER_MEGABYTE,
  type Matrix,
  range,
  rowOf,
  sliceRows,
} from '../../base/matrix.js';
import { Random, seedFor } from '../../base/random.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import { defineStripOperation } from '../../images/strips.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';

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

/** Each is a gain and an offset. */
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

/** How far a crop's centre may be from the pixel that it was drawn for. */
const MAX_SHIFT = CROP / 3;

/** A crop's window, and its labels. Pixels beyond the image are void. */
function cropAround(pixel: number, labels: Uint8Array, { width, height }: Size, random: Random) {
  const cornerOf = (centre: number, limit: number) =>
    clamp(
      Math.round(centre - CROP / 2 + MAX_SHIFT * (1 - 2 * random.next())),
      0,
      Math.max(limit - CROP, 0),
    );
  const [left, top] = [cornerOf(pixel % width, width), cornerOf(Math.floor(pixel / width), height)];
  const own = new Uint8Array(CROP ** 2).fill(VOID_PIXEL);
  for (let y = 0; y < Math.min(CROP, height); y++) {
    const first = (top + y) * width + left;
    own.set(labels.subarray(first, first + Math.min(CROP, width)), y * CROP);
  }
  return { window: { left, top, width: CROP, height: CROP }, labels: own };
}

const AS_IT_IS = { gain: 1, offset: 0 };

/** Where a crop is in its image, and its row among the crops. */
type Placed = Window & { row: number };

function cutStrip(
  context: Context,
  features: Features,
  image: WorkingImage,
  planned: Placed[],
  out: Crops,
): void {
  const { top, bottom } = linesOf(image);
  const own = planned.filter((window) => window.top >= top && window.top < bottom);
  if (own.length === 0) return;
  const scene = sceneOf(image.planes, features);
  const band = bandAround(scene, top, bottom + CROP);
  const { data, columns, rows, depth } = contextOf(context, scene, band, features.vocabularies);
  const scales = scene.planes.flatMap(({ own, common }) =>
    [own, common].flatMap(({ gain, offset }) => [gain, offset]),
  );
  const binOf = (corner: number, half: number, count: number) =>
    Math.min(Math.floor((corner + (CROP / 2) * (half + 0.5)) / BIN), count - 1);
  for (const window of own) {
    const [pixels, contexts] = [out.pixels, out.contexts].map((all) => rowOf(all, window.row));
    rowOf(out.scales, window.row).set(scales);
    for (const [channel, { plane }] of scene.planes.entries())
      addWindow(plane, window, AS_IT_IS, pixels.subarray(channel * CROP ** 2));
    for (const quarter of range(QUARTERS)) {
      const bin =
        binOf(window.top - band.top, quarter >> 1, rows) * columns +
        binOf(window.left, quarter & 1, columns);
      contexts.set(data.subarray(bin * depth, (bin + 1) * depth), quarter * depth);
    }
  }
}

/** The label that each of an image's crops lies around, and the row of its first. */
interface Quota {
  labels: number[];
  first: number;
}

interface Cutting extends PixelLabelling {
  features: Shared<Features>;
  quotas: Shared<Quota[]>;
  /** Each thread writes its own rows. */
  crops: Crops;
  seed: number;
  limits: ImageLimits;
}

/** Gives the number of crops, which is less than the quota if scaling has removed a label. */
const cutImages = defineStripOperation(import.meta.url, 'crop', {
  preparation: ({ features }: Cutting) => unpack(features).preparation,
  layout: stripLayoutOf,
  async plan({ size, original }, sample, settings) {
    const map = await readLabels(sample, settings, original, size);
    const random = new Random(seedFor(settings.seed, 'crops', sample.index));
    const quota = unpack(settings.quotas)[sample.index];
    const wanted = Map.groupBy(quota.labels, (label) => label);
    const pixels = drawPixels(map, (label) => wanted.get(label)?.length ?? 0, random);
    return Array.from(pixels, (pixel, index): Placed => {
      const { window, labels } = cropAround(pixel, map, size, random);
      settings.crops.labels.set(labels, (quota.first + index) * CROP ** 2);
      return { ...window, row: quota.first + index };
    });
  },
  strip: (context, image, { features, plan, crops }) =>
    cutStrip(context, unpack(features), image, plan, crops),
  join: (_context, _strips, _image, { plan }) => plan.length,
});

/**
 * Shares `count` crops among the images. Half lie around background, and the classes have equal parts
 * of the others. The images that have a label take turns, so that small objects count as much as large ones.
 */
function quotasFor({ images, classes }: Survey, count: number) {
  const holders = [undefined, ...classes].map((label) =>
    range(images.length).filter((index) =>
      label === undefined ? images[index].background > 0 : images[index].thicknesses.has(label),
    ),
  );
  const quotas = images.map(({ example }) => ({ example, labels: [] as number[], first: 0 }));
  const turns = holders.map(() => 0);
  for (let crop = 0; crop < count; crop++) {
    const label = crop % 2 === 1 && holders[0].length > 0 ? 0 : 1 + ((crop >> 1) % classes.length);
    quotas[holders[label][turns[label]++ % holders[label].length]].labels.push(label);
  }
  for (const [index, { first, labels }] of quotas.slice(0, -1).entries())
    quotas[index + 1].first = first + labels.length;
  return quotas.filter(({ labels }) => labels.length > 0);
}

/** Moves the rows that were filled to the front, in place. */
function compacted({ labels, ...matrices }: Crops, filled: [first: number, end: number][]): Crops {
  const arrays = [...Object.values(matrices), { data: labels, cols: CROP ** 2 }];
  let count = 0;
  for (const [first, end] of filled) {
    if (first > count)
      for (const { data, cols } of arrays) data.copyWithin(count * cols, first * cols, end * cols);
    count += end - first;
  }
  const [pixels, contexts, scales] = Object.values(matrices).map((all) => sliceRows(all, 0, count));
  return { pixels, contexts, scales, labels: labels.subarray(0, count * CROP ** 2) };
}

/** At most `wanted` crops, in at most `memory` megabytes, but at least two for each class. */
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
  const fitting = Math.floor((memory * FLOATS_PER_MEGABYTE) / floats);
  const capacity = Math.max(Math.min(fitting, wanted), 2 * survey.classes.length);
  const [pixels, contexts, scales] = Object.values(lengths).map((cols) =>
    sharedMatrix(capacity, cols),
  );
  const labels = new Uint8Array(new SharedArrayBuffer(capacity * CROP ** 2));
  const crops = { pixels, contexts, scales, labels };

  const all = quotasFor(survey, capacity);
  const examples = all.map(({ example }) => example);
  const filled = await sharing(features, (shared) =>
    sharing(
      all.map(({ labels, first }) => ({ labels, first })),
      (quotas) => {
        const settings = { features: shared, quotas, crops, masks, classes: survey.classes, seed };
        return Array.fromAsync(
          run.mapImages('sampling', cutImages, examples, settings),
          ({ index, value }): [number, number] => [all[index].first, all[index].first + value],
        );
      },
    ),
  );
  const kept = compacted(crops, filled);
  if (kept.pixels.rows === 0) throw run.noImages('train on');
  return kept;
}

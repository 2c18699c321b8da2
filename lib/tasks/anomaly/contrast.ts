// How much each point of an image differs in brightness from its surroundings.

import { asRow, type Matrix, mean, meanMatrix, quantile, zeros } from '../../base/matrix.js';
import type { Example } from '../../images/example.js';
import type { Size } from '../../images/pixels.js';
import type { Run } from '../../images/run.js';
import type { ScoreMap } from '../../scoring/maps.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import { addMap, emptyMap, MAP_STEP, spanningMap } from './lattice.js';
import type { Reading } from './model.js';
import { defineSceneOperation } from './scene.js';
import type { Survey } from './survey.js';

/** Bounds the time that a finer map takes, and the size of a prediction. */
const MAX_POINTS = 2 ** 14;

/** The pixels between the points at which contrast is measured. */
export const fineStep = ({ width, height }: Size) =>
  [2, 4].find((step) => width * height <= MAX_POINTS * step ** 2) ?? MAP_STEP;

/** The side of a point's surroundings, in pixels. */
const SURROUNDINGS = 32;

/** The squared difference of the logarithms, summed over the grey planes. It is scratch memory. */
export function contrastOf(cells: Cells, step: number): ScoreMap {
  const { context, scene } = cells;
  const contrast = emptyMap(context, 'contrast', scene.size, step);
  const points = emptyMap(context, 'points', scene.size, step);
  const around = emptyMap(context, 'surroundings', scene.size, SURROUNDINGS);
  for (const plane of scene.greys.keys()) {
    context.backend.shrink(cells.logarithm(plane), points);
    context.backend.shrink(points, around);
    const { data } = addMap(around, -1, points);
    for (let at = 0; at < data.length; at++) contrast.data[at] += data[at] ** 2;
  }
  return contrast;
}

/** The usual contrast is the mean over this many images, in at most this many squares each way. */
const USUAL = { images: 48, side: 48 };

/** A place that is always flat is given this share of the median contrast, so that its noise stays small. */
const FLOOR = 0.2;

/** A contrast of about one grey level. */
const MIN_CONTRAST = 1e-5;

const measureContrast = defineSceneOperation(
  import.meta.url,
  'contrast',
  ({ preparation }: Reading & { size: Size }) => preparation,
  (context, original, { alignment, size }) => {
    const scene = aligned(context, original, alignment);
    const contrast = contrastOf(new Cells(context, scene), fineStep(size));
    const step = Math.max(MAP_STEP, size.width / USUAL.side, size.height / USUAL.side);
    const usual = emptyMap(context, 'usual contrast', size, step);
    // An image that is smaller than the usual one may have fewer points.
    const means = zeros(Math.min(usual.rows, contrast.rows), Math.min(usual.cols, contrast.cols));
    context.backend.shrink(contrast, means);
    const { data, rows, cols } = addMap(spanningMap(means, size), 1, usual);
    return { data: data.slice(), rows, cols };
  },
);

/** The contrast that good images have at each place or, where place does not count, on average. */
export async function learnContrast(
  run: Run,
  examples: Example[],
  { reading, size, isInvariant }: Survey,
) {
  const measured = await Array.fromAsync(
    run.mapImages(undefined, measureContrast, examples.slice(0, USUAL.images), {
      ...reading,
      size,
    }),
    ({ value }): Matrix => value,
  );
  if (measured.length === 0) throw run.noImages('train on');
  const byPlace = meanMatrix(measured);
  const usual = isInvariant ? asRow(Float32Array.of(mean(byPlace.data))) : byPlace;
  const floor = FLOOR * quantile(usual.data, 0.5) + MIN_CONTRAST;
  return { ...usual, data: usual.data.map((value) => value + floor) };
}

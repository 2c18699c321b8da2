// Large patches see a flaw from far away, so the sum of all the maps has a halo around it. Their
// geometric mean has none, since the small patches in the halo look normal. So each point of the
// sum is scaled by how far that mean has fallen from its highest value nearby.

import type { Matrix } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';
import type { ScoreMap } from '../../scoring/maps.js';
import type { Cells } from './cells.js';
import { contrastOf, fineStep } from './contrast.js';
import { addMap, emptyMap, MAP_STEP, peakOf, spanningMap } from './lattice.js';

/** The maps of level 0's detectors, joined in two ways. */
export interface Fusion {
  sums: ScoreMap;
  geometricMeans: ScoreMap;
  /** The sum at a place where every detector has its usual distance. */
  usualSum: number;
}

/** How far a halo is removed, in pixels. A fainter flaw that near a strong one is dimmed too. */
const HALO = 64;

/**
 * For a positive map whose points are MAP_STEP apart. Each pass doubles the distance that has been
 * searched. The result is scratch memory.
 */
function highestNearby(context: Context, { data, rows, cols }: Matrix): Matrix {
  const reach = HALO / MAP_STEP;
  const width = cols + 2 * reach;
  // Positive floats order as their bits do, and integers are compared without a branch.
  const padded = context.integers('padded', (rows + 2 * reach) * width).fill(0);
  const values = new Float32Array(padded.buffer, 0, padded.length);
  for (let row = 0; row < rows; row++)
    values.set(data.subarray(row * cols, (row + 1) * cols), (row + reach) * width + reach);
  for (const stride of [1, width]) {
    for (let span = 1; span <= 2 * reach; span *= 2) {
      const shift = stride * Math.min(span, 2 * reach + 1 - span);
      for (let at = 0; at + shift < padded.length; at++) {
        const gain = (padded[at + shift] - padded[at]) | 0;
        padded[at] += gain & ~(gain >> 31);
      }
    }
  }
  const out = context.matrix('highest', rows, cols);
  for (let row = 0; row < rows; row++)
    out.data.set(values.subarray(row * width, row * width + cols), row * cols);
  return out;
}

/** The map whose peak is level 0's score. It is scratch memory. */
export function sharpen(context: Context, { sums, geometricMeans }: Fusion): ScoreMap {
  const highest = highestNearby(context, geometricMeans).data;
  const data = context.floats('sharpened', sums.data.length);
  for (let at = 0; at < data.length; at++)
    data[at] = (sums.data[at] * geometricMeans.data[at]) / highest[at];
  return { ...sums, data };
}

/** Writes the highest of the points of `fine` that lie under each point of `out`. */
function maxPool(fine: Matrix, out: Matrix): Matrix {
  const across = new Int32Array(fine.cols).map((_, col) => (col * out.cols) / fine.cols);
  for (let row = 0, at = 0; row < fine.rows; row++) {
    const first = Math.floor((row * out.rows) / fine.rows) * out.cols;
    for (let col = 0; col < fine.cols; col++, at++)
      out.data[first + across[col]] = Math.max(out.data[first + across[col]], fine.data[at]);
  }
  return out;
}

/**
 * In multiples of the usual contrast. At `outline`, a point counts twice as much as a flat one
 * beside it. At `speck`, it is raised halfway to the ceiling.
 */
const CONTRAST = { outline: 30, speck: 7 };

/** Leaves room under the ceiling in an image that scores less than a usual place does. */
const MAX_BASE = 0.9;

/**
 * The map that users see, which is scratch memory, and whose peak is `score`. Even the smallest patch
 * is far larger than a speck, so this map is finer, and follows the points of unusual contrast. A floor
 * between the usual sum and `ceiling` shows the specks, and the faint flaws that a strong one dims.
 */
export function outline(
  cells: Cells,
  { sums, geometricMeans, usualSum }: Fusion,
  usualContrast: Matrix,
  { score, ceiling }: Record<'score' | 'ceiling', number>,
): ScoreMap {
  const { context, scene } = cells;
  const step = fineStep(scene.size);
  const refined = (name: string, map: Matrix) =>
    addMap(spanningMap(map, scene.size), 1, emptyMap(context, `fine ${name}`, scene.size, step));
  const contrast = contrastOf(cells, step).data;
  const usual = refined('contrast', usualContrast).data;
  const focus = refined('means', geometricMeans);
  for (let at = 0; at < contrast.length; at++) {
    contrast[at] /= usual[at];
    focus.data[at] *= 1 + contrast[at] / CONTRAST.outline;
  }

  const pooled = maxPool(focus, emptyMap(context, 'pooled', scene.size, MAP_STEP));
  const highest = refined('highest', highestNearby(context, pooled)).data;
  const map = refined('sums', sums);
  const { data } = map;
  const base = Math.min(usualSum, MAX_BASE * ceiling);
  const floors = context.floats('floors', data.length);
  for (let at = 0; at < data.length; at++) {
    const share = focus.data[at] / highest[at];
    const evidence =
      ((data[at] - base) * share) / (ceiling - base) + (contrast[at] / CONTRAST.speck) ** 2;
    floors[at] = base + ((ceiling - base) * evidence) / (1 + Math.abs(evidence));
    data[at] *= share;
  }
  const gain = score / peakOf(map);
  for (let at = 0; at < data.length; at++) data[at] = Math.max(gain * data[at], floors[at]);
  return map;
}

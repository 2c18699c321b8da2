// Maps whose points span an image evenly.

import { argMax, type Matrix } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import { spanning } from '../../images/warp.js';
import type { Context } from '../../runtime/context.js';
import { resampleMap, type ScoreMap } from '../../scoring/maps.js';
import { CELL } from './scene.js';

/** The pixels between the points of a level's map: those between the smallest patches. */
export const MAP_STEP = 2 * CELL;

export function spanningMap(values: Matrix, size: Size): ScoreMap {
  const map = spanning(values, size);
  return { ...map, x: map.stepX / 2, y: map.stepY / 2 };
}

/** Scratch memory, with points about `step` pixels apart. */
export function emptyMap(context: Context, name: string, size: Size, step: number): ScoreMap {
  const [rows, cols] = [size.height, size.width].map((side) => Math.ceil(side / step));
  const values = context.matrix(name, rows, cols);
  values.data.fill(0);
  return spanningMap(values, size);
}

export function addMap(map: ScoreMap, weight: number, out: ScoreMap): ScoreMap {
  const { data } = out;
  let at = 0;
  for (const line of resampleMap(map, out)) {
    for (let col = 0; col < line.length; col++) data[at++] += weight * line[col];
  }
  return out;
}

export const peakOf = ({ data }: Matrix) => data[argMax(data)];

// From a scene to the map of each detector, and of each level.

import { type Matrix, range, rowOf, squaredLength } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import { inverseOf, spanning, warp } from '../../images/warp.js';
import { project } from '../../learn/projection.js';
import { writeDistances } from '../../learn/subspaces.js';
import type { Context } from '../../runtime/context.js';
import { resampleMap, type ScoreMap } from '../../scoring/maps.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import { blocksOf, type Feature, type Field, fieldOf, LEVELS, positionsIn } from './features.js';
import type { AnomalyModel, Detector } from './model.js';
import { CELL, type Scene } from './scene.js';

/** The side of a feature's cells, in pixels. */
export const cellOf = ({ layer, pooling }: Pick<Feature, 'layer' | 'pooling'>) =>
  CELL * 2 ** (layer + pooling);

/** A flaw shows in neighbouring patches, and noise does not. The smallest patches are the noisiest. */
const smoothingOf = (feature: Feature) =>
  feature.level > 0 ? 1 : cellOf(feature) === CELL ? 3 : 2;

/** The mean of each square of `side` x `side` values, in place. */
function smoothed({ data, rows, cols }: Matrix, side: number): Matrix {
  const [height, width] = [rows - side + 1, cols - side + 1];
  for (let row = 0, to = 0; row < height; row++) {
    for (let col = 0; col < width; col++) {
      let total = 0;
      for (let line = 0, at = row * cols + col; line < side; line++, at += cols) {
        for (let tap = 0; tap < side; tap++) total += data[at + tap];
      }
      data[to++] = total / (side * side);
    }
  }
  return { data: data.subarray(0, height * width), rows: height, cols: width };
}

function distancesOf(context: Context, field: Field, { density, position }: Detector): Matrix {
  const out = context.matrix('distances', field.rows, field.columns);
  const positionsOf = positionsIn(context, field, position);
  for (const { first, nodes, rows } of blocksOf(context, field)) {
    if ('means' in density)
      writeDistances(context, density, rows, positionsOf(nodes), out.data.subarray(first));
    else
      out.data[first] = Math.sqrt(
        squaredLength(rowOf(project(context, density, rows), 0)) / rows.cols,
      );
  }
  return out;
}

/** How far each place is from those of good images. The result is scratch memory. */
export function detectorMap(cells: Cells, detector: Detector): ScoreMap {
  const field = fieldOf(cells, detector);
  const side = Math.min(smoothingOf(detector), field.rows, field.columns);
  const { width, height } = cells.scene.size;
  const [stepX, stepY] = [width / field.cells.columns, height / field.cells.rows];
  const inset = (field.side + side - 1) / 2;
  return {
    ...smoothed(distancesOf(cells.context, field, detector), side),
    x: inset * stepX,
    y: inset * stepY,
    stepX,
    stepY,
  };
}

/** A map whose points are about `step` pixels apart, and span an image evenly. */
function emptyMap(context: Context, name: string, size: Size, step: number): ScoreMap {
  const [rows, cols] = [size.height, size.width].map((side) => Math.ceil(side / step));
  const map = spanning(context.matrix(name, rows, cols), size);
  return { ...map, x: map.stepX / 2, y: map.stepY / 2 };
}

/** Each level's map over the upright original. They are scratch memory. */
export function levelMaps(context: Context, model: AnomalyModel, original: Scene): ScoreMap[] {
  const { detectors, offsets, alignment } = model;
  const { pose, ...scene } = aligned(context, original, alignment);
  const cells = new Cells(context, scene);
  const step = Math.min(...detectors.map(cellOf));
  return range(LEVELS).map((level) => {
    const fused = emptyMap(context, `level ${level}`, scene.size, step);
    const { data } = fused;
    data.fill(offsets[level]);
    for (const detector of detectors.filter((one) => one.level === level)) {
      let at = 0;
      for (const line of resampleMap(detectorMap(cells, detector), fused)) {
        for (let col = 0; col < line.length; col++) data[at++] += detector.weight * line[col];
      }
    }
    if (!pose) return fused;
    const whole = emptyMap(context, `whole level ${level}`, original.size, step);
    warp(fused, inverseOf(pose), whole, Math.min(offsets[level], 0));
    return whole;
  });
}

export function peakOf({ data }: Matrix): number {
  let peak = data[0];
  for (let at = 1; at < data.length; at++) if (data[at] > peak) peak = data[at];
  return peak;
}

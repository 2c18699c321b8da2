// From a scene to the map of each detector, and of each level.

import { argMax, type Matrix, rowOf, squaredLength, sum } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import { inverseOf, spanning, warp } from '../../images/warp.js';
import { project } from '../../learn/projection.js';
import { writeDistances } from '../../learn/subspaces.js';
import type { Context } from '../../runtime/context.js';
import { resampleMap, type ScoreMap } from '../../scoring/maps.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import { blocksOf, type Feature, type Field, fieldOf, positionsIn, TOP_LEVEL } from './features.js';
import type { AnomalyModel, Detector } from './model.js';
import { CELL, type Scene } from './scene.js';
import { sharpen } from './sharpening.js';

/** The side of a feature's cells, in pixels. */
export const cellOf = ({ layer, pooling }: Pick<Feature, 'layer' | 'pooling'>) =>
  CELL * 2 ** (layer + pooling);

/** A flaw shows in neighbouring patches, and noise does not. So level 0 averages this many each way. */
const SMOOTHING = 2;

/** The mean of each square of `side` x `side` values, in place. */
function smoothed({ data, rows, cols }: Matrix, side: number): Matrix {
  const [height, width] = [rows - side + 1, cols - side + 1];
  const share = 1 / (side * side);
  for (let row = 0, to = 0; row < height; row++) {
    const start = row * cols;
    for (let below = cols; below < side * cols; below += cols) {
      for (let at = start; at < start + cols; at++) data[at] += data[at + below];
    }
    for (let at = start; at < start + width; at++) {
      let total = data[at];
      for (let tap = 1; tap < side; tap++) total += data[at + tap];
      data[to++] = share * total;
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
  const side = Math.min(detector.level === 0 ? SMOOTHING : 1, field.rows, field.columns);
  const { width, height } = cells.scene.size;
  const [cellX, cellY] = [width / field.cells.columns, height / field.cells.rows];
  const inset = (field.side + field.stride * (side - 1)) / 2;
  const lattice = {
    x: inset * cellX,
    y: inset * cellY,
    stepX: field.stride * cellX,
    stepY: field.stride * cellY,
  };
  return { ...smoothed(distancesOf(cells.context, field, detector), side), ...lattice };
}

/** The pixels between the points of a level's map: those between the smallest patches. */
const MAP_STEP = 2 * CELL;

/** A map whose points are about `step` pixels apart, and span an image evenly. */
function emptyMap(context: Context, name: string, size: Size, step: number): ScoreMap {
  const [rows, cols] = [size.height, size.width].map((side) => Math.ceil(side / step));
  const map = spanning(context.matrix(name, rows, cols), size);
  map.data.fill(0);
  return { ...map, x: map.stepX / 2, y: map.stepY / 2 };
}

function addMap(map: ScoreMap, weight: number, out: ScoreMap): void {
  const { data } = out;
  let at = 0;
  for (const line of resampleMap(map, out)) {
    for (let col = 0; col < line.length; col++) data[at++] += weight * line[col];
  }
}

/** How far a halo is removed, in pixels. A fainter flaw that near a strong one is dimmed too. */
const HALO = 64;

/** Distances below a tenth are all alike to the geometric mean. */
const LOGARITHM_SCALE = 10;

/** The weighted sum of some detectors' maps, without its halos. */
function fusePatches(cells: Cells, detectors: Detector[], out: ScoreMap): void {
  const { context, scene } = cells;
  const logarithms = emptyMap(context, 'logarithms', scene.size, MAP_STEP);
  const total = sum(detectors.map((detector) => 1 / cellOf(detector)));
  for (const detector of detectors) {
    const map = detectorMap(cells, detector);
    addMap(map, detector.weight, out);
    context.backend.signedLogarithm(map, LOGARITHM_SCALE);
    addMap(map, 1 / cellOf(detector) / total, logarithms);
  }
  sharpen(context, out, logarithms, HALO / MAP_STEP);
}

/** Each level's map over the upright original. They are scratch memory. */
export function levelMaps(context: Context, model: AnomalyModel, original: Scene): ScoreMap[] {
  const { pose, ...scene } = aligned(context, original, model.alignment);
  const cells = new Cells(context, scene);
  return model.offsets.map((offset, level) => {
    const isWhole = level === TOP_LEVEL;
    const fused = emptyMap(
      context,
      `level ${level}`,
      scene.size,
      isWhole ? Math.max(scene.size.width, scene.size.height) : MAP_STEP,
    );
    const detectors = model.detectors.filter((one) => one.level === level);
    if (level === 0) fusePatches(cells, detectors, fused);
    else
      for (const detector of detectors)
        addMap(detectorMap(cells, detector), detector.weight, fused);
    for (let at = 0; at < fused.data.length; at++) fused.data[at] += offset;
    if (!pose || isWhole) return fused;
    const unturned = emptyMap(context, `unturned level ${level}`, original.size, MAP_STEP);
    warp(fused, inverseOf(pose), unturned, Math.min(offset, 0));
    return unturned;
  });
}

export const peakOf = ({ data }: Matrix) => data[argMax(data)];

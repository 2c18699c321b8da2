// From a scene to the map of each detector, and of each level.

import { type Matrix, rowOf, squaredLength, sum } from '../../base/matrix.js';
import { inverseOf, warp } from '../../images/warp.js';
import { project } from '../../learn/projection.js';
import { writeDistances } from '../../learn/subspaces.js';
import type { Context } from '../../runtime/context.js';
import type { ScoreMap } from '../../scoring/maps.js';
import { aligned } from './alignment.js';
import { Cells } from './cells.js';
import { fineStep } from './contrast.js';
import { blocksOf, type Feature, type Field, fieldOf, positionsIn, TOP_LEVEL } from './features.js';
import { addMap, emptyMap, MAP_STEP, peakOf } from './lattice.js';
import type { AnomalyModel, Detector } from './model.js';
import { CELL, type Scene } from './scene.js';
import { type Fusion, outline, sharpen } from './sharpening.js';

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

/** Distances below a tenth are all alike to the geometric mean. */
const LOGARITHM_SCALE = 10;

function fusePatches(cells: Cells, detectors: Detector[]): Fusion {
  const { context, scene } = cells;
  const sums = emptyMap(context, 'sums', scene.size, MAP_STEP);
  const geometricMeans = emptyMap(context, 'geometric means', scene.size, MAP_STEP);
  const total = sum(detectors.map((detector) => 1 / cellOf(detector)));
  for (const detector of detectors) {
    const map = detectorMap(cells, detector);
    addMap(map, detector.weight, sums);
    context.backend.signedLogarithm(map, LOGARITHM_SCALE);
    addMap(map, 1 / cellOf(detector) / total, geometricMeans);
  }
  const { data } = geometricMeans;
  for (let at = 0; at < data.length; at++) data[at] = Math.exp(data[at]);
  return { sums, geometricMeans, usualSum: sum(detectors.map(({ weight }) => weight)) };
}

/** Training scales every score so that this is the threshold. */
export const THRESHOLD = 1;

/**
 * Each level's score, and the maps of levels 0 and 1 over the upright original. The maps are scratch
 * memory.
 */
export function levelMaps(context: Context, model: AnomalyModel, original: Scene) {
  const { pose, ...scene } = aligned(context, original, model.alignment);
  const cells = new Cells(context, scene);
  const detectorsAt = (level: number) => model.detectors.filter((one) => one.level === level);

  function unturned(name: string, map: ScoreMap, step: number, outside = 0): ScoreMap {
    if (!pose) return map;
    const out = emptyMap(context, `unturned ${name}`, original.size, step);
    warp(map, inverseOf(pose), out, outside);
    return out;
  }

  function summed(level: number, step: number): ScoreMap {
    const sums = emptyMap(context, `level ${level}`, scene.size, step);
    sums.data.fill(model.offsets[level]);
    for (const detector of detectorsAt(level))
      addMap(detectorMap(cells, detector), detector.weight, sums);
    return sums;
  }

  const fusion = fusePatches(cells, detectorsAt(0));
  let patches = unturned('patches', sharpen(context, fusion), MAP_STEP);
  const neighbourhoods = unturned(
    'neighbourhoods',
    summed(1, MAP_STEP),
    MAP_STEP,
    Math.min(model.offsets[1], 0),
  );
  const whole = summed(TOP_LEVEL, Math.max(scene.size.width, scene.size.height));
  const levels = [patches, neighbourhoods, whole].map(peakOf);
  if (model.contrast && levels[0] > 0) {
    const [score] = levels;
    const map = outline(cells, fusion, model.contrast, {
      score,
      ceiling: Math.min(score, THRESHOLD),
    });
    patches = unturned('patches', map, fineStep(original.size));
  }
  return { levels, patches, neighbourhoods };
}

// Describes a candidate box by what lies in and around it. The score map says where its class is,
// but is blurred by a whole region. The image's gradients, pooled as in HOG, show the object's edges.

import { type CellGrid, ORIENTATIONS } from '../../../backend/backend.js';
import { clamp, range, rowOf, sum } from '../../../base/matrix.js';
import { scaleToOriginal, type WorkingImage } from '../../../images/working.js';
import { softmax } from '../../../learn/calibration.js';
import type { Context } from '../../../runtime/context.js';
import type { Rectangle } from '../../../scoring/boxes.js';
import type { ScoredGrid } from '../../../scoring/detections.js';
import { SummedArea } from './summed-area.js';

/** What boxes are fitted to. */
export interface Scene extends ScoredGrid {
  gradients: CellGrid;
}

/** The side of a cell of gradients, in working pixels. */
const CELL = 4;

/** A cell is divided by the mean gradient within this many cells of it, plus a floor for the noise. */
const CONTRAST = { radius: 2, floor: 0.02 };

const UNIT = { x: 0, y: 0, stepX: 1, stepY: 1 };

/** Histograms of the gradients of all the planes, normalised for contrast. */
export function gradientsOf(context: Context, { planes, size }: WorkingImage): CellGrid {
  const [columns, rows] = [size.width, size.height].map((side) => Math.floor(side / CELL));
  const data = new Float32Array(columns * rows * ORIENTATIONS);
  const lengths = new Float32Array(columns * rows);
  const own = context.floats('gradient cells', data.length);
  for (const plane of planes) {
    context.backend.orientationCells(
      plane,
      { left: 0, top: 0, stride: CELL, columns, rows },
      CELL,
      own,
    );
    for (let at = 0; at < data.length; at++) {
      data[at] += own[at];
      lengths[Math.floor(at / ORIENTATIONS)] += own[at];
    }
  }
  const table = new SummedArea({ data: lengths, columns, rows, depth: 1 }, UNIT);
  const { radius, floor } = CONTRAST;
  const [across, down] = [columns, rows].map((count) =>
    range(count).map((at) => [Math.max(at - radius, 0), Math.min(at + radius + 1, count)]),
  );
  const contrast = new Float32Array(1);
  for (let cell = 0; cell < lengths.length; cell++) {
    table.pool(across[cell % columns], down[Math.floor(cell / columns)], contrast);
    for (let at = cell * ORIENTATIONS; at < (cell + 1) * ORIENTATIONS; at++)
      data[at] /= contrast[0] + floor;
  }
  return { data, columns, rows, depth: ORIENTATIONS };
}

/** The edges of the bins along each side of a box, which runs from 0 to 1. */
const EDGES = {
  map: [-0.35, 0, 0.25, 0.5, 0.75, 1, 1.35],
  gradients: [-0.2, 0, 0.2, 0.5, 0.8, 1, 1.2],
};

/** A class's map holds its probability, its score, and the probability of the other classes. */
const MAP_DEPTH = 3;

/** Scores are clipped to this range, and scaled to between 0 and 3. */
const squashed = (score: number) => clamp(score, -4, 8) / 4 + 1;

const binsOf = (edges: number[]) => edges.length - 1;
const MAP_LENGTH = MAP_DEPTH * binsOf(EDGES.map) ** 2;
const POOLED_LENGTH = MAP_LENGTH + ORIENTATIONS * binsOf(EDGES.gradients) ** 2;

/** After the bins come a box's gaps to the four borders, its two sides, and two best scores. */
export const FEATURES = POOLED_LENGTH + 8;

/** Where each feature goes if the image is mirrored from left to right. */
export const MIRRORED = Int32Array.from([
  ...mirroredBins(0, EDGES.map, range(MAP_DEPTH)),
  ...mirroredBins(
    MAP_LENGTH,
    EDGES.gradients,
    range(ORIENTATIONS).map((bin) => (1.5 * ORIENTATIONS - bin) % ORIENTATIONS),
  ),
  ...[1, 0, 2, 3, 4, 5, 6, 7].map((at) => POOLED_LENGTH + at),
]);

function mirroredBins(start: number, edges: number[], channels: number[]): number[] {
  const side = binsOf(edges);
  return range(side ** 2).flatMap((bin) => {
    const opposite = bin + side - 1 - 2 * (bin % side);
    return channels.map((channel) => start + opposite * channels.length + channel);
  });
}

/** Describes the boxes of one image, in its original's pixels. */
export class BoxDescriber {
  readonly #gradients: SummedArea;
  readonly #probabilities: ArrayLike<number>[];
  /** Each class's highest score. */
  readonly #peaks: number[];
  readonly #maps = new Map<number, SummedArea>();

  constructor(readonly scene: Scene) {
    const { grid, scores, classes, gradients } = scene;
    const scale = scaleToOriginal(scene);
    const place = { ...UNIT, stepX: CELL * scale.x, stepY: CELL * scale.y };
    this.#gradients = new SummedArea(gradients, place);
    const sites = range(grid.x.count * grid.y.count).map((site) =>
      rowOf(scores, grid.first + site),
    );
    this.#probabilities = sites.map((row) => softmax(row, true));
    this.#peaks = classes.map((_, label) =>
      sites.reduce((best, row) => Math.max(best, row[label]), Number.NEGATIVE_INFINITY),
    );
  }

  /** Writes a row of {@link FEATURES} numbers. */
  describe(label: number, box: Rectangle, row: Float32Array): void {
    const { original, grid } = this.scene;
    const [width, height] = [box.xmax - box.xmin, box.ymax - box.ymin];
    const pool = (table: SummedArea, edges: number[], start: number) =>
      table.pool(
        edges.map((edge) => box.xmin + edge * width),
        edges.map((edge) => box.ymin + edge * height),
        row,
        start,
      );
    pool(this.#gradients, EDGES.gradients, pool(this.#mapOf(label), EDGES.map, 0));
    // Roots keep one strong edge from deciding, and the factor gives them the spread of the map's bins.
    for (let at = MAP_LENGTH; at < POOLED_LENGTH; at++)
      row[at] = 2 * Math.sqrt(Math.max(row[at], 0));

    const scale = scaleToOriginal(this.scene);
    const gaps = [
      box.xmin / width,
      (original.width - box.xmax) / width,
      box.ymin / height,
      (original.height - box.ymax) / height,
    ];
    const rival = this.#peaks.reduce(
      (best, peak, other) => (other === label ? best : Math.max(best, peak)),
      -4,
    );
    row.set(
      [
        ...gaps.map((gap) => Math.min(3 * gap, 1)),
        Math.log2(width / (scale.x * grid.x.step)),
        Math.log2(height / (scale.y * grid.y.step)),
        ...[this.#peaks[label], rival].map(squashed),
      ],
      POOLED_LENGTH,
    );
  }

  /** The mean probability of a class within a box. */
  shareOf(label: number, { xmin, ymin, xmax, ymax }: Rectangle): number {
    const means = new Float32Array(MAP_DEPTH);
    this.#mapOf(label).pool([xmin, xmax], [ymin, ymax], means);
    return clamp(means[0], 0, 1);
  }

  #mapOf(label: number): SummedArea {
    return this.#maps.getOrInsertComputed(label, () => {
      const { scores, grid } = this.scene;
      const { x, y, first } = grid;
      const data = new Float32Array(MAP_DEPTH * x.count * y.count);
      for (const [site, all] of this.#probabilities.entries()) {
        data[MAP_DEPTH * site] = all[label];
        data[MAP_DEPTH * site + 1] = squashed(scores.data[(first + site) * scores.cols + label]);
        data[MAP_DEPTH * site + 2] = sum(all) - all[label];
      }
      const scale = scaleToOriginal(this.scene);
      return new SummedArea(
        { data, columns: x.count, rows: y.count, depth: MAP_DEPTH },
        {
          x: (x.start - x.step / 2) * scale.x,
          y: (y.start - y.step / 2) * scale.y,
          stepX: x.step * scale.x,
          stepY: y.step * scale.y,
        },
      );
    });
  }
}

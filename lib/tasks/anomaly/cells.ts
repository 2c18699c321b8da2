// The grids of cells that describe a scene, for each stream and scale. They are measured against
// the scene's own brightness, so a change of exposure changes next to nothing.

import { ORIENTATIONS } from '../../backend/backend.js';
import { clamp, type Matrix, mean, range } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';
import { CELL, type Scene } from './scene.js';

/** Cells that span a scene evenly, line after line, with `depth` numbers each. */
export interface CellGrid {
  data: Float32Array;
  columns: number;
  rows: number;
  depth: number;
}

/** Every grid has at least this many cells each way. */
export const MIN_CELLS = 4;

/** A logarithm of this share of the mean brightness is added, so that dark noise is not magnified. */
const DARKNESS = { gradients: 0.1, colour: 0.25 };

/** A scene that is darker than this is taken for black. */
const MIN_BRIGHTNESS = 1e-6;

/** Makes a tint count about as much as the same change in a logarithm of brightness. */
const CHROMA_WEIGHT = 4;

/** Keeps the square root from magnifying rounding errors in a blank cell. */
const MIN_GRADIENT = 1e-5;

function brightnessOf(planes: Matrix[]): number {
  const means = planes.map(
    ({ data }) => data.reduce((total, value) => total + Math.abs(value), 0) / data.length,
  );
  return Math.max(mean(means), MIN_BRIGHTNESS);
}

/** For each of `to` cells along an axis, the first of `from` smaller ones under its triangle, and their weights. */
const triangles = (from: number, to: number) =>
  range(to).map((cell) => {
    const reach = from / to;
    const centre = (cell + 0.5) * reach - 0.5;
    const first = Math.max(Math.floor(centre - reach) + 1, 0);
    const weights = range(Math.min(Math.ceil(centre + reach), from) - first).map(
      (tap) => reach - Math.abs(first + tap - centre),
    );
    const total = mean(weights) * weights.length;
    return { first, weights: weights.map((weight) => weight / total) };
  });

/** Pools cells into larger ones, by overlapping triangles as pixels are pooled into cells. */
function pool(context: Context, { data, columns, rows, depth }: CellGrid, out: CellGrid): CellGrid {
  const line = context.floats('pooled line', columns * depth);
  const across = triangles(columns, out.columns);
  let to = 0;
  out.data.fill(0);
  for (const down of triangles(rows, out.rows)) {
    line.fill(0);
    for (let tap = 0; tap < down.weights.length; tap++) {
      const [weight, from] = [down.weights[tap], (down.first + tap) * line.length];
      for (let at = 0; at < line.length; at++) line[at] += weight * data[from + at];
    }
    for (const { first, weights } of across) {
      for (let tap = 0, from = first * depth; tap < weights.length; tap++) {
        for (let d = 0; d < depth; d++) out.data[to + d] += weights[tap] * line[from++];
      }
      to += depth;
    }
  }
  return out;
}

/** A scene's grids, each computed when it is first asked for. They are scratch memory. */
export class Cells {
  readonly #known = new Map<string, unknown>();

  constructor(
    readonly context: Context,
    readonly scene: Scene,
  ) {}

  /** Computes something of this scene once. */
  once<T>(key: string, compute: (key: string) => T): T {
    return this.#known.getOrInsertComputed(key, compute) as T;
  }

  /** The square roots of orientation histograms, from a pyramid layer, pooled over `pooling` more octaves. */
  gradients(plane: number, layer: number, pooling: number): CellGrid {
    return this.once(`roots ${plane} ${layer} ${pooling}`, (key) => {
      const { data } = this.#histograms(plane, layer, pooling);
      const roots = this.#grid(key, layer + pooling, ORIENTATIONS);
      for (let at = 0; at < data.length; at++) roots.data[at] = Math.sqrt(data[at] + MIN_GRADIENT);
      return roots;
    });
  }

  /** Each cell's logarithm of brightness and its chroma, or the logarithm of each channel. */
  colours(layer: number): CellGrid {
    return this.once(`colours ${layer}`, (key) => {
      const { colours, isMultichannel } = this.scene;
      const { backend } = this.context;
      const grid = this.#grid(key, layer, colours.length);
      const darkness =
        DARKNESS.colour *
        this.once('brightness', () => brightnessOf(isMultichannel ? colours : [colours[0]]));
      const [luma, plane] = ['luma', 'colour'].map((name) =>
        this.context.matrix(`${name} cells`, grid.rows, grid.columns),
      );
      backend.shrink(colours[0], luma);
      for (const [index, colour] of colours.entries()) {
        backend.shrink(colour, plane);
        const isChroma = index > 0 && !isMultichannel;
        if (!isChroma) backend.signedLogarithm(plane, 1 / darkness);
        for (let cell = 0; cell < plane.data.length; cell++) {
          const scale = isChroma ? CHROMA_WEIGHT / (Math.abs(luma.data[cell]) + darkness) : 1;
          grid.data[cell * grid.depth + index] = scale * plane.data[cell];
        }
      }
      return grid;
    });
  }

  /** An empty grid, whose cells are `octave` octaves larger than the smallest. */
  #grid(name: string, octave: number, depth: number): CellGrid {
    const { width, height } = this.scene.size;
    const [columns, rows] = [width, height].map((side) =>
      clamp(Math.round(side / (CELL * 2 ** octave)), MIN_CELLS, Math.floor(side / CELL)),
    );
    return { data: this.context.floats(name, columns * rows * depth), columns, rows, depth };
  }

  #logarithm(plane: number): Matrix {
    return this.once(`logarithm ${plane}`, (key) => {
      const grey = this.scene.greys[plane];
      const out = this.context.matrix(key, grey.rows, grey.cols);
      const coarse = this.context.matrix('coarse grey', MIN_CELLS ** 2, MIN_CELLS ** 2);
      this.context.backend.shrink(grey, coarse);
      out.data.set(grey.data);
      this.context.backend.signedLogarithm(out, 1 / (DARKNESS.gradients * brightnessOf([coarse])));
      return out;
    });
  }

  #histograms(plane: number, layer: number, pooling: number): CellGrid {
    return this.once(`histograms ${plane} ${layer} ${pooling}`, (key) => {
      const { context } = this;
      const grid = this.#grid(key, layer + pooling, ORIENTATIONS);
      if (pooling > 0) return pool(context, this.#histograms(plane, layer, pooling - 1), grid);
      const { columns, rows } = grid;
      const full = this.#logarithm(plane);
      const pixels = layer === 0 ? full : context.matrix('layer', CELL * rows, CELL * columns);
      if (layer > 0) context.backend.shrink(full, pixels);
      const [left, top] = [(pixels.cols % CELL) >> 1, (pixels.rows % CELL) >> 1];
      context.backend.orientationCells(
        pixels,
        { left, top, stride: CELL, columns, rows },
        CELL,
        grid.data,
      );
      return grid;
    });
  }
}

// The grids of cells that describe a scene, for each stream and scale. They are measured against
// the scene's own brightness, so a change of exposure changes next to nothing.

import { type CellGrid, ORIENTATIONS } from '../../backend/backend.js';
import { asRow, clamp, type Matrix, mean } from '../../base/matrix.js';
import { poolGrid } from '../../images/cell-grids.js';
import type { Context } from '../../runtime/context.js';
import { CELL, type Scene } from './scene.js';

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

function meanMagnitude({ data }: Matrix): number {
  let total = 0;
  for (let at = 0; at < data.length; at++) total += Math.abs(data[at]);
  return total / data.length;
}

const brightnessOf = (planes: Matrix[]) =>
  Math.max(mean(planes.map(meanMagnitude)), MIN_BRIGHTNESS);

/** Writes one number of each cell. With `luma`, that is a chroma, and is divided by the brightness. */
function interleave(
  { data }: Matrix,
  index: number,
  out: CellGrid,
  luma?: Matrix,
  darkness = 0,
): void {
  for (let cell = 0; cell < data.length; cell++) {
    const scale = luma ? CHROMA_WEIGHT / (Math.abs(luma.data[cell]) + darkness) : 1;
    out.data[cell * out.depth + index] = scale * data[cell];
  }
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
      this.context.backend.squareRoots(asRow(data), MIN_GRADIENT, roots.data);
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
        interleave(plane, index, grid, isChroma ? luma : undefined, darkness);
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

  logarithm(plane: number): Matrix {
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
      if (pooling > 0) return poolGrid(context, this.#histograms(plane, layer, pooling - 1), grid);
      const { columns, rows } = grid;
      const full = this.logarithm(plane);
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

// Scores every pixel of an image, a strip at a time and within it a tile at a time. A tile's margin
// holds all that its scores depend on, so there are no seams.

import type { CellGrid } from '../../backend/backend.js';
import { clamp, type Matrix, range, zeros } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import { scaleToOriginal, type WorkingImage } from '../../images/working.js';
import { Network } from '../../learn/network/network.js';
import { ALIGNMENT, applyUnet, REACH } from '../../learn/network/unet.js';
import type { Context } from '../../runtime/context.js';
import { move } from '../../runtime/operation.js';
import type { StripLayout } from '../../runtime/strips.js';
import { type Lattice, pixelsOf, resampleMap, type ScoreMap } from '../../scoring/maps.js';
import { BIN, bandAround, contextOf } from './context.js';
import { BLOCK, inputOf, sceneOf, type Window } from './input.js';
import type { Segmenter } from './model.js';

/** About this many pixels keep a strip's context to some tens of megabytes. */
const STRIP_PIXELS = 2 ** 21;

/** Lower strips would be mostly margin. */
const MIN_STRIP_HEIGHT = 512;

export const stripLayoutOf = ({ width }: Size): StripLayout => ({
  height: Math.max(STRIP_PIXELS / width, MIN_STRIP_HEIGHT),
  reach: 0,
  rows: 0,
});

/** The lines of the working image that a strip owns. */
export const linesOf = ({ size, strip }: WorkingImage) => strip ?? { top: 0, bottom: size.height };

/** Tiles are smaller if there are many classes, which keeps their scores to about 32 MB. */
const tileSide = (classes: number) => clamp(Math.sqrt(2 ** 23 / classes), 256, 1024);

/**
 * Cuts some working pixels along one axis into equal parts. Each has the pixels that the network
 * must read, and the original's pixels that it scores.
 */
function partsOf(start: number, end: number, limit: number, scale: number, side: number) {
  const count = Math.ceil((end - start) / side);
  const unit = BLOCK * ALIGNMENT;
  const margin = BLOCK * (REACH + 1); // The last cell is for interpolation.
  return range(count).map((index) => {
    const [from, to] = [index, index + 1].map((edge) => start + (edge * (end - start)) / count);
    const first = unit * Math.floor(Math.max(from - margin, 0) / unit);
    const length = unit * Math.ceil(Math.min(to + margin, limit) / unit) - first;
    return { first, length, from: Math.round(from * scale), to: Math.round(to * scale) };
  });
}

/** One class's scores in a grid whose cells each hold `side` x `side` places. They are scratch memory. */
function planeOf(context: Context, grid: CellGrid, side: number, label: number, name: string) {
  const { data, columns, rows, depth } = grid;
  const plane = context.matrix(`${name} ${label}`, side * rows, side * columns);
  for (let y = 0; y < plane.rows; y++) {
    for (let across = 0; across < side; across++) {
      let from =
        Math.floor(y / side) * columns * depth +
        (((y % side) * side + across) * depth) / side ** 2 +
        label;
      for (let x = across; x < plane.cols; x += side, from += depth)
        plane.data[y * plane.cols + x] = data[from];
    }
  }
  return plane;
}

/** Calls `visit` with each class's scores for pieces of the original's lines. */
function forEachLine(
  context: Context,
  model: Segmenter,
  image: WorkingImage,
  visit: (scores: Float32Array[], left: number, y: number) => void,
): void {
  const { top, bottom } = linesOf(image);
  const [scene, scale] = [sceneOf(image.planes, model), scaleToOriginal(image)];
  const mapsOf = (grid: CellGrid, side: number, window: Window, step: number, name: string) =>
    model.classes.map(
      (_, label): ScoreMap => ({
        ...planeOf(context, grid, side, label, name),
        x: (window.left + step / 2) * scale.x,
        y: (window.top + step / 2) * scale.y,
        stepX: step * scale.x,
        stepY: step * scale.y,
      }),
    );

  const band = bandAround(scene, top - BIN, bottom + BIN);
  const histograms = contextOf(context, scene, band, model.vocabularies);
  const { output } = new Network(context, 'context', model.context).sequence(histograms);
  const coarse = mapsOf(output, 1, band, BIN, 'context scores');

  const network = new Network(context, 'detail', model.detail);
  const side = tileSide(model.classes.length);
  for (const down of partsOf(top, bottom, image.size.height, scale.y, side)) {
    for (const across of partsOf(0, image.size.width, image.size.width, scale.x, side)) {
      const window = {
        left: across.first,
        top: down.first,
        width: across.length,
        height: down.length,
      };
      const pass = applyUnet(network, inputOf(context, scene.planes, window));
      const fine = mapsOf(pass.output, BLOCK, window, 1, 'detail scores');
      const tile: Lattice = {
        ...pixelsOf({ width: across.to - across.from, height: down.to - down.from }),
        x: across.from + 0.5,
        y: down.from + 0.5,
      };
      const terms = [fine, coarse].map((maps) => maps.map((map) => resampleMap(map, tile)));
      for (let y = down.from; y < down.to; y++) {
        const [lines, addends] = terms.map((maps): Float32Array[] =>
          maps.map((map) => map.next().value),
        );
        for (const [label, line] of lines.entries()) addTo(line, addends[label]);
        visit(lines, across.from, y);
      }
    }
  }
}

function addTo(line: Float32Array, addend: Float32Array): void {
  for (let x = 0, end = line.length; x < end; x++) line[x] += addend[x];
}

/** Some lines of the original. */
export interface ScoredPixels {
  /** Each pixel's likeliest class, counted from 1, or 0 for the background. */
  labels: Uint8Array;
  /** That class's log-odds against the background. */
  scores: Float32Array;
  /** Every class's log-odds at the probes. The rows of probes in other lines are zero. */
  probed: Matrix;
}

function keepBest(line: Float32Array, label: number, first: number, out: ScoredPixels): void {
  const { labels, scores } = out;
  for (let x = 0; x < line.length; x++) {
    if (!(line[x] > scores[first + x])) continue;
    scores[first + x] = line[x];
    labels[first + x] = label;
  }
}

/** `probes` are the indices of some of the original's pixels. A whole image's scores are scratch memory. */
export function scoreStrip(
  context: Context,
  model: Segmenter,
  image: WorkingImage,
  probes: Int32Array = new Int32Array(),
): ScoredPixels {
  const { width } = image.original;
  const [top, bottom] = [linesOf(image).top, linesOf(image).bottom].map((y) =>
    Math.round(y * scaleToOriginal(image).y),
  );
  const count = width * (bottom - top);
  const out = {
    labels: move(new Uint8Array(count)),
    scores: image.strip
      ? move(new Float32Array(count))
      : context.floats('best scores', count).fill(0),
    probed: zeros(probes.length, model.classes.length),
  };
  const probesOfLine = Map.groupBy(probes.keys(), (probe) => Math.floor(probes[probe] / width));
  forEachLine(context, model, image, (lines, left, y) => {
    for (const [label, line] of lines.entries()) {
      keepBest(line, label + 1, (y - top) * width + left, out);
      for (const probe of probesOfLine.get(y) ?? []) {
        const x = (probes[probe] % width) - left;
        if (x >= 0 && x < line.length) out.probed.data[probe * lines.length + label] = line[x];
      }
    }
  });
  return out;
}

/** Sums the strips' probes into the first one's. */
export function joinProbes([{ probed }, ...others]: ScoredPixels[]): Matrix {
  for (const other of others) addTo(probed.data, other.probed.data);
  return probed;
}

export function joinStrips([first, ...others]: ScoredPixels[], size: Size): ScoredPixels {
  if (others.length === 0) return first;
  const count = size.width * size.height;
  const [labels, scores] = [move(new Uint8Array(count)), new Float32Array(count)];
  let end = 0;
  for (const strip of [first, ...others]) {
    labels.set(strip.labels, end);
    scores.set(strip.scores, end);
    end += strip.labels.length;
  }
  return { labels, scores, probed: joinProbes([first, ...others]) };
}

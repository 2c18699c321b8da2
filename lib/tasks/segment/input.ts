// What the network reads: each channel standardised by its own image, which hides changes of
// exposure, and also by the training set, which keeps the levels that may tell classes apart.

import type { CellGrid } from '../../backend/backend.js';
import { clamp, type Matrix, mean } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import type { Preparation } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';

/** The network's finest cells are this many pixels wide. Each reads, and scores, all its pixels. */
export const BLOCK = 2;

/** A cell's numbers for each channel: its pixels, and their mean on the training set's scale. */
export const INPUTS_PER_CHANNEL = BLOCK * BLOCK + 1;

export interface Moments {
  mean: number;
  variance: number;
}

/** A channel in the training set. */
export interface Channel extends Moments {
  /** Its usual variance within one image. */
  contrast: number;
}

/** x -> gain x + offset */
export interface Scale {
  gain: number;
  offset: number;
}

export interface ScaledPlane {
  plane: Matrix;
  own: Scale;
  common: Scale;
}

const SAMPLED_PIXELS = 2 ** 14;

/** Steps of this share of an image are spread evenly over it, and follow no period of a pattern. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

export function momentsOf({ data }: Matrix): Moments {
  let [total, squares] = [0, 0];
  for (let sample = 0; sample < SAMPLED_PIXELS; sample++) {
    const place = sample * GOLDEN_RATIO;
    const value = data[Math.floor((place - Math.floor(place)) * data.length)] - data[0];
    total += value;
    squares += value * value;
  }
  const shift = total / SAMPLED_PIXELS;
  return { mean: data[0] + shift, variance: Math.max(squares / SAMPLED_PIXELS - shift ** 2, 0) };
}

/** A channel that varies less than this share of the liveliest one is not magnified further. */
const MIN_VARIANCE_SHARE = 0.01;

/** Keeps the scale finite if every image is blank. */
const MIN_VARIANCE = 1e-12;

/** From each image's moments. A grey image among colour ones has only the first. */
export function channelsOf(images: Moments[][]): Channel[] {
  const widest = images.reduce((a, b) => (b.length > a.length ? b : a));
  const channels = widest.map((_, channel) => {
    const all = images.map((moments) => moments[channel] ?? { mean: 0, variance: 0 });
    const centre = mean(all.map((one) => one.mean));
    const contrast = mean(all.map(({ variance }) => variance));
    const between = mean(all.map((one) => (one.mean - centre) ** 2));
    return { mean: centre, variance: contrast + between, contrast };
  });
  const minimum = MIN_VARIANCE_SHARE * Math.max(...channels.map(({ variance }) => variance));
  return channels.map((channel) => ({
    mean: channel.mean,
    variance: Math.max(channel.variance, minimum, MIN_VARIANCE),
    contrast: Math.max(channel.contrast, minimum, MIN_VARIANCE),
  }));
}

/** An image is taken to have this much more of the usual contrast, so that an empty one stays flat. */
const ADDED_CONTRAST = 0.1;

const standardising = ({ mean, variance }: Moments): Scale => ({
  gain: variance ** -0.5,
  offset: -mean * variance ** -0.5,
});

const NO_CHROMA: Matrix = { data: new Float32Array(1), rows: 1, cols: 1 };

/** How an image is read. */
export interface Reading {
  preparation: Preparation;
  channels: Channel[];
  /** Whether the context has no direction, and the U-Net learns from crops at every angle. */
  isInvariant?: boolean;
}

export interface Scene extends Pick<Reading, 'isInvariant'> {
  planes: ScaledPlane[];
  /** Whether the first plane is the brightness, and the others are chroma. */
  hasLuma: boolean;
}

export const hasLuma = ({ preparation }: Reading) => !preparation.intensity?.channels;

export const sceneOf = (planes: Matrix[], reading: Reading): Scene => ({
  hasLuma: hasLuma(reading),
  isInvariant: reading.isInvariant,
  planes: reading.channels.map((channel, index) => {
    const plane = planes[index] ?? NO_CHROMA;
    const { mean, variance } = momentsOf(plane);
    const own = standardising({ mean, variance: variance + ADDED_CONTRAST * channel.contrast });
    return { plane, own, common: standardising(channel) };
  }),
});

/** A rectangle of pixels. Where it overhangs its image, the image's edge is repeated. */
export interface Window extends Size {
  left: number;
  top: number;
  /** Whether it is read from right to left, and from bottom to top. */
  flips?: [across: boolean, down: boolean];
}

function indicesAlong(first: number, count: number, limit: number, isFlipped = false): Int32Array {
  const indices = new Int32Array(count).map((_, at) => clamp(first + at, 0, limit - 1));
  return isFlipped ? indices.reverse() : indices;
}

/** The column of a plane for each of a window's, and the start of the line for each of its lines. */
export const indicesOf = ({ rows, cols }: Omit<Matrix, 'data'>, window: Window) => ({
  columns: indicesAlong(window.left, window.width, cols, window.flips?.[0]),
  lines: indicesAlong(window.top, window.height, rows, window.flips?.[1]).map((y) => y * cols),
});

/** Adds a window of a plane to `out`, on some scale. */
export function addWindow(plane: Matrix, window: Window, scale: Scale, out: Float32Array): void {
  const { columns, lines } = indicesOf(plane, window);
  const [{ data }, { gain, offset }, { width, height }] = [plane, scale, window];
  for (let y = 0, to = 0; y < height; y++) {
    const line = lines[y];
    for (let x = 0; x < width; x++) out[to++] += gain * data[line + columns[x]] + offset;
  }
}

/** Writes one channel's numbers of each cell, from its number `first` on. */
function writeCells(
  { plane, own, common }: ScaledPlane,
  window: Window,
  first: number,
  out: CellGrid,
) {
  const { columns, lines } = indicesOf(plane, window);
  const [{ data }, { gain, offset }, { data: cells, depth }] = [plane, own, out];
  for (let y = 0, to = first; y < window.height; y += BLOCK) {
    const upper = lines[y];
    const lower = lines[y + 1];
    for (let x = 0; x < window.width; x += BLOCK, to += depth) {
      const a = data[upper + columns[x]];
      const b = data[upper + columns[x + 1]];
      const c = data[lower + columns[x]];
      const d = data[lower + columns[x + 1]];
      cells[to] = gain * a + offset;
      cells[to + 1] = gain * b + offset;
      cells[to + 2] = gain * c + offset;
      cells[to + 3] = gain * d + offset;
      cells[to + 4] = (common.gain * (a + b + c + d)) / 4 + common.offset;
    }
  }
}

/** The result is scratch memory. */
export function inputOf(context: Context, planes: ScaledPlane[], window: Window): CellGrid {
  const [columns, rows] = [window.width / BLOCK, window.height / BLOCK];
  const depth = planes.length * INPUTS_PER_CHANNEL;
  const data = context.floats('network input', columns * rows * depth);
  const out = { data, columns, rows, depth };
  for (const [channel, plane] of planes.entries())
    writeCells(plane, window, channel * INPUTS_PER_CHANNEL, out);
  return out;
}

// Draws ground truth as dashed outlines.

import { clamp } from '../base/matrix.js';
import { readGroundTruth } from '../datasets/annotations/ground-truth.js';
import { labelMapOf, VOID_PIXEL } from '../datasets/annotations/label-map.js';
import { isReserved } from '../datasets/annotations/labels.js';
import type { MaskScheme } from '../datasets/annotations/mask.js';
import { placeBoxes } from '../datasets/annotations/placement.js';
import type { ImageLimits } from '../images/limits.js';
import type { Sample } from '../images/operations.js';
import type { Size } from '../images/pixels.js';
import type { Rectangle } from '../scoring/boxes.js';
import { colourOf, rgbOf } from './colours.js';
import type { Picture } from './pictures.js';

const [BLACK, WHITE] = [0, 255].map((level) => [level, level, level]);

/** In widths of the line. */
const DASH_LENGTH = 4;

type Plot = (x: number, y: number, colour: number[]) => void;

/** Dashes alternate with white, so that they show on any tint. They are cut by a chequerboard. */
const dashPlotter =
  ({ data, width, height }: Picture, stroke: number): Plot =>
  (x, y, colour) => {
    const [across, down] = [x, y].map((at) => Math.floor(at / (DASH_LENGTH * stroke)));
    const [left, top] = [x, y].map((at) => at - (stroke >> 1));
    for (let row = Math.max(top, 0); row < Math.min(top + stroke, height); row++) {
      for (let col = Math.max(left, 0); col < Math.min(left + stroke, width); col++)
        data.set((across + down) % 2 ? WHITE : colour, 3 * (row * width + col));
    }
  };

function traceBox(plot: Plot, box: Rectangle, { width, height }: Size, colour: number[]): void {
  const [left, right] = [box.xmin, box.xmax - 1].map((x) => clamp(Math.round(x), 0, width - 1));
  const [top, bottom] = [box.ymin, box.ymax - 1].map((y) => clamp(Math.round(y), 0, height - 1));
  for (let x = left; x <= right; x++) for (const y of [top, bottom]) plot(x, y, colour);
  for (let y = top; y <= bottom; y++) for (const x of [left, right]) plot(x, y, colour);
}

/** Plots each pixel of a class that has another label beside it. */
function traceEdges(plot: Plot, labels: Uint8Array, { width, height }: Size, colours: number[][]) {
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      const label = labels[at];
      if (label === 0 || label === VOID_PIXEL) continue;
      const isEdge =
        (x > 0 && labels[at - 1] !== label) ||
        (x < width - 1 && labels[at + 1] !== label) ||
        (y > 0 && labels[at - width] !== label) ||
        (y < height - 1 && labels[at + width] !== label);
      if (isEdge) plot(x, y, colours[label - 1]);
    }
  }
}

/** An object has its class's colour, or black if the model has no such class. */
export async function drawGroundTruth(
  picture: Picture,
  sample: Sample,
  settings: { classes: readonly string[]; masks?: MaskScheme; limits: ImageLimits },
  stroke: number,
): Promise<void> {
  const { classes, masks, limits } = settings;
  const plot = dashPlotter(picture, stroke);
  const colourFor = (label: string) =>
    classes.includes(label) ? rgbOf(colourOf(classes.indexOf(label))) : BLACK;
  const truth = await readGroundTruth(sample, picture, masks, limits);
  const boxes = placeBoxes(sample, picture);
  if (sample.mask || boxes.some(({ outline }) => outline)) {
    const present = new Set(truth.objects().map(({ label }) => label));
    const labels = [...present].slice(0, VOID_PIXEL - 1);
    traceEdges(plot, labelMapOf(truth, labels, picture), picture, labels.map(colourFor));
  }
  for (const box of boxes) {
    if (!box.outline && !isReserved(box.label)) traceBox(plot, box, picture, colourFor(box.label));
  }
}

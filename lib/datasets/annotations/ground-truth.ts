// What an image's boxes, outlines or mask say about each of its points.

import { clamp } from '../../base/matrix.js';
import type { Box } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Sample } from '../../images/operations.js';
import type { Size } from '../../images/pixels.js';
import {
  type AnnotatedObject,
  componentsOf,
  objectOfRuns,
  POINTS_PER_SIDE,
  runsIn,
} from './components.js';
import { isBackground } from './labels.js';
import { type Mask, type MaskScheme, readMask } from './mask.js';
import { areaOf } from './outlines.js';
import { placeBoxes } from './placement.js';
import { areaOfRuns, type PixelRun, rasterise } from './rasterise.js';

/** A labelled part of a horizontal line. */
export type Span = Pick<Box, 'label' | 'xmin' | 'xmax'>;

export interface GroundTruth {
  /** The label at a point of the upright original, or undefined for background. */
  labelAt(x: number, y: number): string | undefined;
  /** The same for a whole line, as a new array. Where spans overlap, the earlier one wins. */
  spansAt(y: number): Span[];
  /** Includes void objects, and excludes background ones. */
  objects(): AnnotatedObject[];
}

/** A box, with its outline's pixels if it has one. */
interface Shape {
  box: Box;
  runs?: PixelRun[];
  area: number;
}

function shapeOf(box: Box, image: Size): Shape {
  const runs = box.outline?.length ? rasterise(box.outline, image) : undefined;
  return { box, runs, area: runs ? areaOfRuns(runs) : areaOf(box) };
}

/**
 * The part of a shape that is within the image. An outline too thin to cover any pixel is still an
 * object, with the points of its box.
 */
function objectOf({ box, runs }: Shape, { width, height }: Size): AnnotatedObject {
  const [xmin, xmax] = [Math.max(box.xmin, 0), Math.min(box.xmax, width)];
  const [ymin, ymax] = [Math.max(box.ymin, 0), Math.min(box.ymax, height)];
  if (runs?.length) return { ...objectOfRuns(box.label, runs), xmin, ymin, xmax, ymax };
  const points = new Float32Array(2 * POINTS_PER_SIDE ** 2);
  for (let point = 0; point < POINTS_PER_SIDE ** 2; point++) {
    points[2 * point] =
      xmin + ((point % POINTS_PER_SIDE) + 0.5) * ((xmax - xmin) / POINTS_PER_SIDE);
    points[2 * point + 1] =
      ymin + (Math.floor(point / POINTS_PER_SIDE) + 0.5) * ((ymax - ymin) / POINTS_PER_SIDE);
  }
  return { label: box.label, xmin, ymin, xmax, ymax, points };
}

/** The pixel that holds a coordinate, or else the nearest of `count`. */
const pixelAt = (coordinate: number, count: number) => clamp(Math.floor(coordinate), 0, count - 1);

/** For each row of pixels, the rectangles that touch it. Each run of an outline is one. */
function rowsOf(shapes: Shape[], height: number): Box[][] {
  const rows: Box[][] = [];
  const add = (y: number, rectangle: Box) => {
    rows[y] ??= [];
    rows[y].push(rectangle);
  };
  for (const { box, runs } of shapes) {
    if (runs) {
      for (const { y, start, end } of runs) {
        add(y, { label: box.label, xmin: start, ymin: y, xmax: end, ymax: y + 1 });
      }
    } else {
      for (let y = pixelAt(box.ymin, height); y <= pixelAt(box.ymax, height); y++) add(y, box);
    }
  }
  return rows;
}

function truthOfShapes(boxes: Box[], image: Size): GroundTruth {
  const shapes = boxes.map((box) => shapeOf(box, image)).sort((a, b) => a.area - b.area);
  let rows: Box[][] | undefined;
  function rowAt(y: number): Box[] {
    rows ??= rowsOf(shapes, image.height);
    return rows[pixelAt(y, image.height)] ?? [];
  }
  return {
    labelAt: (x, y) =>
      rowAt(y).find(({ xmin, ymin, xmax, ymax }) => x >= xmin && x < xmax && y >= ymin && y < ymax)
        ?.label,
    spansAt: (y) => rowAt(y).filter(({ ymin, ymax }) => y >= ymin && y < ymax),
    objects: () => shapes.map((shape) => objectOf(shape, image)),
  };
}

function truthOfMask(mask: Mask, image: Size): GroundTruth {
  const columnAt = (x: number) => pixelAt((x * mask.width) / image.width, mask.width);
  const rowAt = (y: number) => pixelAt((y * mask.height) / image.height, mask.height);
  const edgeOf = (column: number) => (column * image.width) / mask.width;
  return {
    labelAt: (x, y) => mask.nameOf(mask.valueAt(columnAt(x), rowAt(y))),
    spansAt: (y) =>
      runsIn(mask, rowAt(y)).map(({ label, start, end }) => ({
        label,
        xmin: edgeOf(start),
        xmax: edgeOf(end),
      })),
    objects: () => componentsOf(mask, image),
  };
}

/** Where boxes and outlines overlap, the smallest wins. They all win over a mask. */
export async function readGroundTruth(
  sample: Sample,
  original: Size,
  masks: MaskScheme | undefined,
  limits: ImageLimits,
): Promise<GroundTruth> {
  const shapes = truthOfShapes(placeBoxes(sample, original), original);
  const mask = sample.mask
    ? truthOfMask(await readMask(sample.mask, original, masks, limits), original)
    : undefined;
  const layers = mask ? [shapes, mask] : [shapes];
  let found: AnnotatedObject[] | undefined;
  return {
    labelAt: (x, y) => shapes.labelAt(x, y) ?? mask?.labelAt(x, y),
    spansAt: (y) => shapes.spansAt(y).concat(mask?.spansAt(y) ?? []),
    objects() {
      found ??= layers
        .flatMap((layer) => layer.objects())
        .filter(({ label }) => !isBackground(label));
      return found;
    },
  };
}

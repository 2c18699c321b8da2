// What an image's boxes or mask say about each of its points.

import { HyperfeaturesError } from '../../base/errors.js';
import type { Box } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import type { Sample } from '../../images/operations.js';
import type { Size } from '../../images/pixels.js';
import { type AnnotatedObject, componentsOf, POINTS_PER_SIDE } from './components.js';
import { isBackground } from './labels.js';
import { type MaskScheme, readMask } from './mask.js';

export interface GroundTruth {
  /** The label at a point of the upright original, or undefined for background. */
  labelAt(x: number, y: number): string | undefined;
  /** Includes void objects, and excludes background ones. */
  objects(): AnnotatedObject[];
}

export const areaOf = (box: Omit<Box, 'label'>) => (box.xmax - box.xmin) * (box.ymax - box.ymin);

/**
 * How far, in pixels, an annotation's image size may be off. Tools round a size that they scaled
 * for display, or write the last pixel's index.
 */
const MAX_SIZE_ERROR = 1;

function checkBoxes({ boxes = [], frame }: Sample, { width, height }: Size): Box[] {
  if (
    frame &&
    Math.max(Math.abs(frame.width - width), Math.abs(frame.height - height)) > MAX_SIZE_ERROR
  ) {
    const sizes = `${frame.width}x${frame.height}, and the upright image is ${width}x${height}`;
    throw new HyperfeaturesError(
      'INVALID_ANNOTATION',
      `Its boxes were drawn on an image of ${sizes}`,
    );
  }
  for (const box of boxes) {
    const { label, xmin, ymin, xmax, ymax } = box ?? {};
    const isValid =
      typeof label === 'string' && xmin < xmax && ymin < ymax && Number.isFinite(areaOf(box));
    if (isValid && xmax > 0 && ymax > 0 && xmin < width && ymin < height) continue;
    const cause = isValid ? `lies outside the ${width}x${height} image` : 'is not a labelled box';
    throw new HyperfeaturesError('INVALID_ANNOTATION', `${JSON.stringify(box)} ${cause}`);
  }
  return boxes;
}

/** The part of a box that is within the image. */
function objectOf(box: Box, { width, height }: Size): AnnotatedObject {
  const [xmin, xmax] = [Math.max(box.xmin, 0), Math.min(box.xmax, width)];
  const [ymin, ymax] = [Math.max(box.ymin, 0), Math.min(box.ymax, height)];
  const points = new Float32Array(2 * POINTS_PER_SIDE ** 2);
  for (let point = 0; point < POINTS_PER_SIDE ** 2; point++) {
    points[2 * point] =
      xmin + ((point % POINTS_PER_SIDE) + 0.5) * ((xmax - xmin) / POINTS_PER_SIDE);
    points[2 * point + 1] =
      ymin + (Math.floor(point / POINTS_PER_SIDE) + 0.5) * ((ymax - ymin) / POINTS_PER_SIDE);
  }
  return { label: box.label, xmin, ymin, xmax, ymax, points };
}

/** Where boxes overlap, the smallest wins; boxes win over a mask. */
export async function readGroundTruth(
  sample: Sample,
  original: Size,
  masks: MaskScheme | undefined,
  limits: ImageLimits,
): Promise<GroundTruth> {
  const boxes = checkBoxes(sample, original).toSorted((a, b) => areaOf(a) - areaOf(b));
  const mask = sample.mask && (await readMask(sample.mask, original, masks, limits));

  function labelAt(x: number, y: number): string | undefined {
    const box = boxes.find(
      ({ xmin, ymin, xmax, ymax }) => x >= xmin && x < xmax && y >= ymin && y < ymax,
    );
    if (box || !mask) return box?.label;
    const column = Math.min(Math.floor((x * mask.width) / original.width), mask.width - 1);
    const row = Math.min(Math.floor((y * mask.height) / original.height), mask.height - 1);
    return mask.nameOf(mask.valueAt(column, row));
  }
  let found: AnnotatedObject[] | undefined;
  function objects(): AnnotatedObject[] {
    found ??= [
      ...boxes.map((box) => objectOf(box, original)),
      ...(mask ? componentsOf(mask, original) : []),
    ].filter(({ label }) => !isBackground(label));
    return found;
  }
  return { labelAt, objects };
}

// What an image's boxes or mask say about each of its points.

import { HyperfeaturesError } from '../errors.js';
import type { Box } from '../images/example.js';
import type { ImageLimits } from '../images/limits.js';
import type { Size } from '../images/pixels.js';
import type { Subject } from '../images/stream.js';
import { readMask } from './mask.js';
import type { PaletteEntry } from './palette.js';

/** The two labels with a meaning of their own, in any letter case. */
export const isVoid = (label: string) => label.toLowerCase() === 'void';
export const isBackground = (label: string) => label.toLowerCase() === 'background';

export interface Truth {
  /** The label at a point of the upright original, or undefined for background. */
  labelAt(x: number, y: number): string | undefined;
}

export const areaOf = (box: Omit<Box, 'label'>) => (box.xmax - box.xmin) * (box.ymax - box.ymin);

function checkBoxes({ boxes = [], frame }: Subject, { width, height }: Size): Box[] {
  if (frame && (frame.width !== width || frame.height !== height)) {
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

/** Where boxes overlap, the smallest wins; boxes win over a mask. */
export async function readTruth(
  subject: Subject,
  original: Size,
  palette: PaletteEntry[] | undefined,
  limits: ImageLimits,
): Promise<Truth> {
  const boxes = checkBoxes(subject, original).toSorted((a, b) => areaOf(a) - areaOf(b));
  const mask = subject.mask && (await readMask(subject.mask, original, palette, limits));

  function labelAt(x: number, y: number): string | undefined {
    const box = boxes.find(
      ({ xmin, ymin, xmax, ymax }) => x >= xmin && x < xmax && y >= ymin && y < ymax,
    );
    if (box || !mask) return box?.label;
    const column = Math.min(Math.floor((x * mask.width) / original.width), mask.width - 1);
    const row = Math.min(Math.floor((y * mask.height) / original.height), mask.height - 1);
    return mask.nameOf(mask.valueAt(column, row));
  }
  return { labelAt };
}

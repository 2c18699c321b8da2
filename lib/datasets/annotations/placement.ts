// Puts an example's boxes and outlines into its image's pixels, and checks that they fit it.

import { HyperfeaturesError } from '../../base/errors.js';
import type { Box, Example, Outline } from '../../images/example.js';
import type { Size } from '../../images/pixels.js';
import { areaOf, areVertices, checkedCounts, isPolygon } from './outlines.js';

/**
 * How far, in pixels, an annotation's image size may be off. Tools round a size that they scaled
 * for display, or write the last pixel's index.
 */
const MAX_SIZE_ERROR = 1;

const refusal = (message: string) => new HyperfeaturesError('INVALID_ANNOTATION', message);

function checkFrame(frame: Size, { width, height }: Size, what: string): void {
  const error = Math.max(Math.abs(frame.width - width), Math.abs(frame.height - height));
  if (!(error > MAX_SIZE_ERROR)) return;
  const sizes = `${frame.width}x${frame.height}, and the upright image is ${width}x${height}`;
  throw refusal(`Its ${what} were drawn on an image of ${sizes}`);
}

/** A caller of the library may pass anything. */
function isPart(part: Outline[number]): boolean {
  if (Array.isArray(part) || part instanceof Float32Array) return areVertices(part);
  const { size, counts, origin = [0, 0] } = part ?? {};
  const arePairs = [size, origin].every(
    (pair) => Array.isArray(pair) && pair.length === 2 && pair.every(Number.isInteger),
  );
  return arePairs && typeof counts === 'string' && checkedCounts(counts, size) !== undefined;
}

function checkOutline({ label, outline }: Box, image: Size): void {
  if (outline === undefined) return;
  if (!Array.isArray(outline) || !outline.every(isPart)) {
    throw refusal(`The outline labelled ${label} is not a list of polygons and run lengths`);
  }
  for (const part of outline) {
    if (isPolygon(part) || part.origin) continue;
    checkFrame({ width: part.size[1], height: part.size[0] }, image, 'run-length masks');
  }
}

function checkCorners(box: Box, { width, height }: Size): void {
  const { label, xmin, ymin, xmax, ymax } = box ?? {};
  const isValid =
    typeof label === 'string' && xmin < xmax && ymin < ymax && Number.isFinite(areaOf(box));
  if (isValid && xmax > 0 && ymax > 0 && xmin < width && ymin < height) return;
  const cause = isValid ? `lies outside the ${width}x${height} image` : 'is not a labelled box';
  throw refusal(`${JSON.stringify(box?.outline ? { ...box, outline: undefined } : box)} ${cause}`);
}

function scaled({ label, xmin, ymin, xmax, ymax, outline }: Box, { width, height }: Size): Box {
  const scale = (value: number, at: number) => value * (at % 2 === 0 ? width : height);
  [xmin, ymin, xmax, ymax] = [xmin, ymin, xmax, ymax].map(scale);
  const parts = outline?.map((part) => (isPolygon(part) ? part.map(scale) : part));
  return { label, xmin, ymin, xmax, ymax, outline: parts };
}

export function placeBoxes(
  { boxes = [], frame }: Pick<Example, 'boxes' | 'frame'>,
  image: Size,
): Box[] {
  if (frame) checkFrame(frame, image, 'boxes');
  return boxes.map((box) => {
    if (box) checkOutline(box, image);
    const placed = box?.isNormalised ? scaled(box, image) : box;
    checkCorners(placed, image);
    return placed;
  });
}

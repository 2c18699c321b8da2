// Training keeps its images in memory, so it keeps only square crops of a large one.

import { clamp } from '../../base/matrix.js';
import type { Random } from '../../base/random.js';
import type { AnnotatedObject } from '../../datasets/annotations/components.js';
import type { Size } from '../../images/pixels.js';
import { scaleToOriginal, type WorkingImage } from '../../images/working.js';
import { sharedMatrix } from '../../runtime/shared.js';

/**
 * An image with more pixels is cropped: only 128 planes of this size fit in the sample's memory.
 */
const MAX_WHOLE_PIXELS = 2 ** 19;

/** The side of a random crop, and of a crop around an object, in patches. */
const SIDES = { anywhere: 16, object: 4 };

/** More crops of one image would add little that is new. */
const MAX_CROPS = 32;

export const isLarge = ({ width, height }: Size) => width * height > MAX_WHOLE_PIXELS;

/** Part of a working image, and where in it the part begins. */
export type Crop = WorkingImage & { left: number; top: number };

/** A copy, in shared memory, of the square about a point, moved to lie within the image. */
function crop({ size, planes }: WorkingImage, x: number, y: number, side: number): Crop {
  const [width, height] = [Math.min(side, size.width), Math.min(side, size.height)];
  const left = clamp(Math.round(x - width / 2), 0, size.width - width);
  const top = clamp(Math.round(y - height / 2), 0, size.height - height);
  const cut = planes.map(({ data, cols }) => {
    const plane = sharedMatrix(height, width);
    for (let row = 0; row < height; row++) {
      const start = (top + row) * cols + left;
      plane.data.set(data.subarray(start, start + width), row * width);
    }
    return plane;
  });
  return { size: { width, height }, original: { width, height }, planes: cut, left, top };
}

interface Cropping {
  /** The side of a patch. */
  patch: number;
  /** About how many pixels of a large image to keep. */
  pixels: number;
  /** Small objects would hardly ever fall in a random crop, so they get crops of their own. */
  objects: AnnotatedObject[];
  random: Random;
}

/** The parts of an image that training uses: crops in shared memory, or the image itself. */
export function cropsOf(image: WorkingImage, { patch, pixels, objects, random }: Cropping): Crop[] {
  const { size, maps } = image;
  if (maps || !isLarge(size)) return [{ ...image, left: 0, top: 0 }];
  const side = SIDES.anywhere * patch;
  const count = clamp(Math.floor(pixels / side ** 2), 1, MAX_CROPS);
  const scale = scaleToOriginal(image);
  const anywhere = Array.from({ length: count }, () =>
    crop(image, random.next() * size.width, random.next() * size.height, side),
  );
  const around = random
    .shuffle([...objects])
    .slice(0, count)
    .map(({ points }) => {
      const at = 2 * random.below(points.length / 2);
      return crop(image, points[at] / scale.x, points[at + 1] / scale.y, SIDES.object * patch);
    });
  return [...anywhere, ...around];
}

// Bilinear sampling of a plane. Pixel i spans i to i + 1, and the border pixels repeat for ever.

import type { Matrix } from '../base/matrix.js';

export function sampleAt({ data, rows, cols }: Matrix, x: number, y: number): number {
  const across = Math.max(0, Math.min(x - 0.5, cols - 1));
  const down = Math.max(0, Math.min(y - 0.5, rows - 1));
  const [left, top] = [across | 0, down | 0];
  const at = top * cols + left;
  const right = left < cols - 1 ? 1 : 0;
  const below = top < rows - 1 ? at + cols : at;
  const upper = data[at] + (across - left) * (data[at + right] - data[at]);
  const lower = data[below] + (across - left) * (data[below + right] - data[below]);
  return upper + (down - top) * (lower - upper);
}

/** A turn about a point of one image, which then lies on a point of another. */
export interface Pose {
  from: { x: number; y: number };
  to: { x: number; y: number };
  /** In radians, clockwise as an image is shown. */
  angle: number;
}

export const inverseOf = ({ from, to, angle }: Pose): Pose => ({
  from: to,
  to: from,
  angle: -angle,
});

/** The side of a plane's pixels, in those of the image that a pose speaks of. */
export interface Steps {
  stepX: number;
  stepY: number;
}

/**
 * Fills each pixel of `out` from the point of `source` to which the pose takes it. A point outside
 * `source` gives `outside`, if there is one.
 */
export function warp(
  source: Matrix & Steps,
  { from, to, angle }: Pose,
  out: Matrix & Steps,
  outside?: number,
): void {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const [rightX, rightY] = [(cos * out.stepX) / source.stepX, (sin * out.stepX) / source.stepY];
  for (let row = 0, at = 0; row < out.rows; row++) {
    const [u, v] = [out.stepX / 2 - from.x, (row + 0.5) * out.stepY - from.y];
    let x = (to.x + cos * u - sin * v) / source.stepX;
    let y = (to.y + sin * u + cos * v) / source.stepY;
    for (let col = 0; col < out.cols; col++, x += rightX, y += rightY) {
      const isOutside =
        outside !== undefined && (x < 0 || y < 0 || x > source.cols || y > source.rows);
      out.data[at++] = isOutside ? outside : sampleAt(source, x, y);
    }
  }
}

/** A plane that spans an image of some size. */
export const spanning = (plane: Matrix, { width, height }: { width: number; height: number }) => ({
  ...plane,
  stepX: width / plane.cols,
  stepY: height / plane.rows,
});

// Finds a part that lies anywhere on a plain background, at any angle, and turns it upright.
//
// Its position is the centroid of whatever differs from the background. Its angle is the circular
// shift at which its rings about that point best match those of a template.

import {
  argMax,
  clamp,
  type Matrix,
  quantile,
  range,
  rowOf,
  transpose,
  zeros,
} from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import { type Pose, type Steps, sampleAt, spanning, warp } from '../../images/warp.js';
import { multiply } from '../../learn/projection.js';
import type { Context } from '../../runtime/context.js';
import { planesFor, type Scene } from './scene.js';

export interface Alignment {
  /** The upright part with a margin, which is all that is inspected. */
  frame: Size;
  /** Where the part's centroid lies in the frame. */
  centre: { x: number; y: number };
  /** Absent for parts that only shift. */
  turning?: {
    /** [RINGS x ANGLES] */
    template: Matrix;
    /** Of the outermost ring, in pixels. */
    radius: number;
  };
}

export const [RINGS, ANGLES] = [24, 128];

/** The longest side of a silhouette. */
const SILHOUETTE_SIDE = 128;

/** How much each point of an image differs from the background. The part's strongest contrast is 1. */
export type Silhouette = Matrix & Steps;

/** This share of an image may have more contrast than the part, as dust and glints do. */
const GLINTS = 0.005;

/** The background is a plane through the medians of the four borders, so the light may be uneven. */
function backgroundOf(plane: Matrix) {
  const { data, rows, cols } = plane;
  const [top, bottom] = [0, rows - 1].map((row) => quantile(rowOf(plane, row), 0.5));
  const [left, right] = [0, cols - 1].map((col) =>
    quantile(
      range(rows).map((row) => data[row * cols + col]),
      0.5,
    ),
  );
  const [slopeX, slopeY] = [(right - left) / (cols - 1), (bottom - top) / (rows - 1)];
  const corner = (top + bottom + left + right) / 4 - (right - left + bottom - top) / 2;
  return { corner, slopeX, slopeY };
}

export function silhouetteOf(context: Context, { colours, size }: Scene): Silhouette {
  const scale = Math.min(1, SILHOUETTE_SIDE / Math.max(colours[0].rows, colours[0].cols));
  const [rows, cols] = [colours[0].rows, colours[0].cols].map((side) =>
    Math.max(Math.round(scale * side), 2),
  );
  const contrast = zeros(rows, cols);
  const plane = context.matrix('silhouette', rows, cols);
  for (const colour of colours) {
    context.backend.shrink(colour, plane);
    const { corner, slopeX, slopeY } = backgroundOf(plane);
    for (let row = 0, at = 0; row < rows; row++) {
      for (let col = 0; col < cols; col++, at++)
        contrast.data[at] += (plane.data[at] - corner - slopeX * col - slopeY * row) ** 2;
    }
  }
  // Every third point is enough for a quantile.
  const strongest =
    quantile(
      range(Math.floor((rows * cols) / 3)).map((at) => contrast.data[3 * at]),
      1 - GLINTS,
    ) || 1;
  for (let at = 0; at < rows * cols; at++)
    contrast.data[at] = Math.sqrt(Math.min(contrast.data[at] / strongest, 1));
  return spanning(contrast, size);
}

/** How surely a point belongs to the part. Soft shadows have less than a quarter of its contrast. */
export const foreground = (contrast: number) => clamp(4 * contrast - 1, 0, 1);

/** That of an empty image is its centre. */
export function centroidOf({ data, rows, cols, stepX, stepY }: Silhouette) {
  let mass = 1e-9;
  let [x, y] = [(mass * cols) / 2, (mass * rows) / 2];
  for (let row = 0, at = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) {
      const weight = foreground(data[at++]);
      mass += weight;
      x += weight * (col + 0.5);
      y += weight * (row + 0.5);
    }
  }
  return { x: (stepX * x) / mass, y: (stepY * y) / mass };
}

/** A silhouette in polar coordinates about a point, from an angle on. */
export function ringsOf(silhouette: Silhouette, { x, y }: Pose['to'], radius: number, angle = 0) {
  const rings = zeros(RINGS, ANGLES);
  for (let step = 0; step < ANGLES; step++) {
    const direction = angle + (2 * Math.PI * step) / ANGLES;
    const [cos, sin] = [Math.cos(direction), Math.sin(direction)];
    for (let ring = 0; ring < RINGS; ring++) {
      const distance = (radius * (ring + 1)) / RINGS;
      // A longer ring covers more of the part, so it weighs more in a product of two.
      rings.data[ring * ANGLES + step] =
        Math.sqrt(ring + 1) *
        sampleAt(
          silhouette,
          (x + distance * cos) / silhouette.stepX,
          (y + distance * sin) / silhouette.stepY,
        );
    }
  }
  return rings;
}

/** The angle by which a template must turn to match some rings. */
export function angleOf(context: Context, rings: Matrix, template: Matrix): number {
  const products = multiply(context, transpose(template), rings).data;
  const scores = new Float64Array(ANGLES);
  for (let from = 0, at = 0; from < ANGLES; from++) {
    for (let to = 0; to < ANGLES; to++) scores[(to - from + ANGLES) % ANGLES] += products[at++];
  }
  // A parabola through the best shift and its neighbours gives the fraction of a step.
  const best = argMax(scores);
  const [before, after] = [ANGLES - 1, 1].map(
    (step) => scores[(best + step) % ANGLES] - scores[best],
  );
  return (2 * Math.PI * (best + ((before - after) / (2 * (before + after)) || 0))) / ANGLES;
}

/** From the frame to the image. */
export function poseOf(
  context: Context,
  silhouette: Silhouette,
  { centre, turning }: Omit<Alignment, 'frame'>,
): Pose {
  const to = centroidOf(silhouette);
  const angle = turning
    ? angleOf(context, ringsOf(silhouette, to, turning.radius), turning.template)
    : 0;
  return { from: centre, to, angle };
}

/** The scene that is inspected, which is scratch memory, and the pose if it was aligned. */
export function aligned(
  context: Context,
  scene: Scene,
  alignment?: Alignment,
): Scene & { pose?: Pose } {
  if (!alignment) return scene;
  const { frame } = alignment;
  const pose = poseOf(context, silhouetteOf(context, scene), alignment);
  const planes = planesFor(context, 'frame', frame, {
    greys: scene.greys.length,
    colours: scene.colours.length,
  });
  for (const kind of ['greys', 'colours'] as const) {
    for (const [index, out] of planes[kind].entries())
      warp(spanning(scene[kind][index], scene.size), pose, spanning(out, frame));
  }
  return { ...scene, ...planes, size: frame, pose };
}

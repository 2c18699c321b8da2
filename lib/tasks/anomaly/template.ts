// Learns whether the parts need aligning, and the template and frame that align them.

import { type Matrix, mean, meanMatrix, quantile, range, sum, zeros } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import { type Pose, warp } from '../../images/warp.js';
import type { Context } from '../../runtime/context.js';
import { defineOperation } from '../../runtime/operation.js';
import {
  type Alignment,
  angleOf,
  centroidOf,
  foreground,
  poseOf,
  ringsOf,
  type Silhouette,
} from './alignment.js';
import { CELL } from './scene.js';

/** The points of a silhouette that belong to the part, as seen from `origin`. */
const pointsOf = (
  { data, cols, stepX, stepY }: Silhouette,
  origin: Pose['to'],
  minForeground = 0.5,
) =>
  range(data.length)
    .filter((at) => foreground(data[at]) > minForeground)
    .map((at) => ({
      x: ((at % cols) + 0.5) * stepX - origin.x,
      y: (Math.floor(at / cols) + 0.5) * stepY - origin.y,
    }));

/** The angle of the points' longest axis through the origin. */
const principalAngle = (points: Pose['to'][]) =>
  Math.atan2(
    sum(points.map(({ x, y }) => 2 * x * y)),
    sum(points.map(({ x, y }) => x * x - y * y)),
  ) / 2;

/** The share of a part that lies within its radius. The rest may be dust. */
const WITHIN_RADIUS = 0.99;

/** The rounds of matching every part to the template, and averaging them into the next. */
const ROUNDS = 3;

/** The template starts as the part of median area, with its long axis level. */
function learnTurning(context: Context, silhouettes: Silhouette[]): Alignment['turning'] {
  const parts = silhouettes
    .map((silhouette) => {
      const centroid = centroidOf(silhouette);
      return { silhouette, centroid, points: pointsOf(silhouette, centroid) };
    })
    .sort((a, b) => a.points.length - b.points.length);
  const typical = parts[parts.length >> 1];
  const radius =
    quantile(
      typical.points.map(({ x, y }) => Math.hypot(x, y)),
      WITHIN_RADIUS,
    ) || CELL;
  const ringsAt = ({ silhouette, centroid }: typeof typical, angle: number) =>
    ringsOf(silhouette, centroid, radius, angle);
  let template = ringsAt(typical, principalAngle(typical.points));
  for (let round = 0; round < ROUNDS; round++) {
    template = meanMatrix(
      parts.map((part) => ringsAt(part, angleOf(context, ringsAt(part, 0), template))),
    );
  }
  return { template, radius };
}

/** Edges, unlike brightness, do not line up with a pool of light that wanders over a texture. */
function edgesOf({ data, rows, cols }: Matrix): Matrix {
  const edges = zeros(rows, cols);
  for (let at = cols; at < (rows - 1) * cols; at++) {
    edges.data[at] = Math.hypot(data[at + 1] - data[at - 1], data[at + cols] - data[at - cols]);
  }
  return edges;
}

function varianceOf({ data }: Matrix): number {
  const average = mean(data);
  return mean(data.map((value) => (value - average) ** 2));
}

/** The share of the variance of the images' edges that their mean explains, from 0 to 1. */
function agreementOf(images: Matrix[]): number {
  const edges = images.map(edgesOf);
  return varianceOf(meanMatrix(edges)) / (mean(edges.map(varianceOf)) || 1);
}

/** A freer alignment must raise the agreement by this much. Any alignment blurs, and crops. */
const MIN_GAIN = 0.25;

/** The frame's margin on each side, as a share of the part's length. */
const MARGIN = 0.03;

function frameOf(average: Silhouette, origin: Pose['to']): Omit<Alignment, 'turning'> | undefined {
  // Any foreground counts, since the mean shows a piece that moves, such as a lever, only faintly.
  const points = pointsOf(average, origin, 0);
  if (points.length === 0) return undefined;
  const [x, y] = (['x', 'y'] as const).map((axis) => {
    const places = points.map((point) => point[axis]);
    return { min: quantile(places, 0), length: quantile(places, 1) - quantile(places, 0) };
  });
  const margin = Math.max(MARGIN * Math.max(x.length, y.length), 4 * CELL);
  const [width, height] = [x, y].map(
    ({ length }) => CELL * Math.ceil((length + 2 * margin) / CELL),
  );
  return { frame: { width, height }, centre: { x: margin - x.min, y: margin - y.min } };
}

/** The side of the square on which silhouettes are compared. */
const CANVAS = 96;

/** Undefined unless shifting the images, or turning them too, makes them much more alike. */
export const learnAlignment = defineOperation(
  import.meta.url,
  'alignment',
  (
    context,
    { silhouettes, size }: { silhouettes: Silhouette[]; size: Size },
  ): Alignment | undefined => {
    const side = Math.hypot(size.width, size.height);
    const steps = { stepX: side / CANVAS, stepY: side / CANVAS };
    const centre = { x: side / 2, y: side / 2 };
    const drawn = (place: (silhouette: Silhouette) => Pose) =>
      silhouettes.map((silhouette) => {
        const canvas = { ...zeros(CANVAS, CANVAS), ...steps };
        warp(silhouette, place(silhouette), canvas, 0);
        return canvas;
      });

    const unmoved = drawn(({ rows, cols, stepX, stepY }) => ({
      from: centre,
      to: { x: (cols * stepX) / 2, y: (rows * stepY) / 2 },
      angle: 0,
    }));
    let best: { agreement: number; alignment?: Alignment } = { agreement: agreementOf(unmoved) };
    for (const turning of [undefined, learnTurning(context, silhouettes)]) {
      const images = drawn((silhouette) => poseOf(context, silhouette, { centre, turning }));
      const agreement = agreementOf(images);
      const frame = frameOf({ ...meanMatrix(images), ...steps }, centre);
      if (frame && agreement > best.agreement + MIN_GAIN)
        best = { agreement, alignment: { ...frame, turning } };
    }
    return best.alignment;
  },
);

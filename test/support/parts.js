// Good and defective images for the task anomaly.

import { draw, repaint } from './images.js';
import { Random } from './numbers.js';

export const SIDE = 96;

/** A weave with noise, at any phase and exposure. */
export function weave(seed, { width = SIDE, height = SIDE } = {}) {
  const random = new Random(seed);
  const [phase, exposure] = [7 * random.next(), 0.8 + 0.4 * random.next()];
  const shade = (x, y) =>
    exposure *
    (120 + 25 * Math.sin(0.8 * x + phase) * Math.sin(0.5 * y - phase) + 4 * random.normal());
  return draw(width, height, shade, Uint8Array);
}

/** A dark disc. */
export const SPOT = { x: 60, y: 35, radius: 6 };

export const isInSpot = (x, y, spot = SPOT) =>
  Math.hypot(x + 0.5 - spot.x, y + 0.5 - spot.y) < spot.radius;

export const spotted = (picture, spot = SPOT, gain = 0.4) =>
  repaint(picture, (samples, x, y) =>
    samples.map((value) => value * (isInSpot(x, y, spot) ? gain : 1)),
  );

export const holdsPoint = ({ xmin, ymin, xmax, ymax }, { x, y }) =>
  xmin <= x && x <= xmax && ymin <= y && y <= ymax;

/** A key with a round head and a toothed blade, anywhere near the middle and at any angle. */
export function key(seed, { isChipped = false } = {}) {
  const random = new Random(seed);
  const [angle, left, top] = [
    2 * Math.PI * random.next(),
    72 + 16 * random.next(),
    72 + 16 * random.next(),
  ];
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const image = draw(
    160,
    160,
    (x, y) => {
      const [u, v] = [(x - left) * cos + (y - top) * sin, (y - top) * cos - (x - left) * sin];
      const teeth = isChipped && Math.abs(u - 25) < 8 ? -1 : 8 + 3 * Math.sin(0.6 * u);
      const depth = Math.max(
        18 - Math.hypot(u + 35, v),
        Math.min(55 - u, u + 30, v + 8, teeth - v),
      );
      return 200 - 130 * Math.max(0, Math.min(depth + 0.5, 1)) + 2 * random.normal();
    },
    Uint8Array,
  );
  return { image, chip: { x: left + 25 * cos - 4 * sin, y: top + 25 * sin + 4 * cos } };
}

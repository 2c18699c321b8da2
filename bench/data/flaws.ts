// Large 16-bit images of a surface, made by tiling a real texture, with scratches and spots.

import type { Box, Pixels } from 'hyperfeatures';
import sharp from 'sharp';
import { mean } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import type { Size } from './images.ts';

/** As shares of the 16-bit range. */
const SURFACE = { brightness: 0.45, deviation: 0.015, noise: 0.002 };

export interface SurfaceOptions extends Size {
  /** The file of the texture. */
  texture: string;
  flaws: number;
  /** A flaw's depth at its middle, in deviations of the texture. Each is within a quarter of it. */
  depth: number;
  seed: number;
}

/** The texture at unit deviation, without the slow changes of its lighting. */
async function readTexture(file: string) {
  const grey = () => sharp(file).greyscale();
  const { data, info } = await grey().raw().toBuffer({ resolveWithObject: true });
  const lighting = await grey().blur(20).raw().toBuffer();
  const detail = Float32Array.from(data, (value, at) => value - lighting[at]);
  const deviation = Math.sqrt(mean(detail.map((value) => value * value)));
  return { ...info, data: detail.map((value) => value / deviation) };
}

/** Counts up to `side` and back down, so that mirrored tiles meet without a seam. */
const mirrored = (at: number, side: number) =>
  side - 0.5 - Math.abs((at % (2 * side)) - side + 0.5);

/** A spot, or a scratch: a line of the same rounded profile, which is 10 to 40 pixels wide. */
function addFlaw(
  canvas: Float32Array,
  { width, height, depth }: SurfaceOptions,
  random: Random,
): Box {
  const label = random.next() < 0.5 ? 'spot' : 'scratch';
  const radius = 5 + 15 * random.next();
  const reach = label === 'spot' ? 0 : 20 + 60 * random.next();
  const angle = Math.PI * random.next();
  const [across, down] = [Math.cos(angle), Math.sin(angle)];
  const [x, y] = [width, height].map((side) => 110 + random.next() * (side - 220));
  const change =
    (random.next() < 0.5 ? -1 : 1) * depth * (0.75 + random.next() / 2) * SURFACE.deviation;
  const [halfWidth, halfHeight] = [across, down].map((share) => reach * Math.abs(share) + radius);
  const [xmin, xmax] = [Math.floor(x - halfWidth), Math.ceil(x + halfWidth)];
  const [ymin, ymax] = [Math.floor(y - halfHeight), Math.ceil(y + halfHeight)];
  for (let row = ymin; row < ymax; row++) {
    for (let column = xmin; column < xmax; column++) {
      const along = Math.max(-reach, Math.min((column - x) * across + (row - y) * down, reach));
      const distance = Math.hypot(column - x - along * across, row - y - along * down);
      canvas[row * width + column] += change * Math.max(1 - (distance / radius) ** 4, 0);
    }
  }
  return { label, xmin, ymin, xmax, ymax };
}

export async function generateSurface(
  options: SurfaceOptions,
): Promise<{ image: Pixels; boxes: Box[] }> {
  const { width, height } = options;
  const random = new Random(options.seed);
  const texture = await readTexture(options.texture);
  const [left, top] = [random.below(texture.width), random.below(texture.height)];
  const columns = Int32Array.from({ length: width }, (_, x) => mirrored(x + left, texture.width));
  const canvas = new Float32Array(width * height);
  for (let y = 0, at = 0; y < height; y++) {
    const start = mirrored(y + top, texture.height) * texture.width;
    for (let x = 0; x < width; x++) {
      const noise = SURFACE.noise * Math.sqrt(12) * (random.next() - 0.5);
      canvas[at++] =
        SURFACE.brightness + SURFACE.deviation * texture.data[start + columns[x]] + noise;
    }
  }
  const boxes = Array.from({ length: options.flaws }, () => addFlaw(canvas, options, random));
  const data = new Uint16Array(canvas.length);
  for (let at = 0; at < data.length; at++) data[at] = 65535 * canvas[at];
  return { image: { data, width, height }, boxes };
}

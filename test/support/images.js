// Generated pictures. A picture is { data, width, height, channels }.

import sharp from 'sharp';
import { Random, times, uniform } from './numbers.js';

/** `shade(x, y)` gives a pixel's one sample, or an array with one for each channel. */
export function draw(width, height, shade, Samples = Float32Array) {
  const pixels = times(width * height, (at) => shade(at % width, Math.floor(at / width)));
  const data = Samples.from(pixels.flat());
  return { data, width, height, channels: data.length / (width * height) };
}

export const pixelAt = ({ data, width, channels }, x, y) => [
  ...data.subarray((y * width + x) * channels, (y * width + x + 1) * channels),
];

/** The picture whose pixels are `change(samples, x, y)`. */
export const repaint = (picture, change, Samples = picture.data.constructor) =>
  draw(picture.width, picture.height, (x, y) => change(pixelAt(picture, x, y), x, y), Samples);

/** Pose 0 is the picture itself. The others are its quarter turns, and their mirror images. */
export function posed(picture, pose) {
  const { width, height } = picture;
  const shade = (x, y) =>
    pixelAt(picture, pose & 1 ? width - 1 - x : x, pose & 2 ? height - 1 - y : y);
  const Samples = picture.data.constructor;
  return pose & 4
    ? draw(height, width, (x, y) => shade(y, x), Samples)
    : draw(width, height, shade, Samples);
}

/** Overlapping striped discs in 8-bit RGB: edges and texture at many angles and scales. */
export function scene(seed, width = 96, height = 72) {
  const random = new Random(seed);
  const discs = times(24, (index) => ({
    x: width * random.next(),
    y: height * random.next(),
    radius: index === 0 ? Number.POSITIVE_INFINITY : width * (0.05 + 0.2 * random.next()),
    colour: [...uniform(random, 3, 60, 195)],
    wave: uniform(random, 2, -0.7, 0.7),
  }));
  const shade = (x, y) => {
    const { colour, wave } = discs.findLast(
      (disc) => (x - disc.x) ** 2 + (y - disc.y) ** 2 < disc.radius ** 2,
    );
    return colour.map((value) => value + 30 * Math.sin(wave[0] * x + wave[1] * y));
  };
  return draw(width, height, shade, Uint8Array);
}

/** A dull scene. Each of `colours`, of 'red', 'green' and 'blue', tints its own third. */
export const tinted = (seed, colours) =>
  repaint(scene(seed), ([grey], x) => {
    const third = Math.floor(x / 32);
    const tint = colours.includes(['red', 'green', 'blue'][third]) ? 100 : 0;
    return times(3, (channel) => 40 + grey / 3 + (channel === third ? tint : 0));
  });

/** BT.601 luma of 8-bit RGB, from 0 to 1. */
export const lumaOf = (picture) =>
  repaint(picture, ([r, g, b]) => (0.299 * r + 0.587 * g + 0.114 * b) / 255, Float32Array);

export const planeOf = ({ data, width, height }) => ({ data, rows: height, cols: width });

/** A sharp pipeline that starts from an 8-bit picture. */
export const sharpOf = ({ data, ...raw }) => sharp(data, { raw });

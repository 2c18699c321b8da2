// What a dead camera gives: blank frames, and frames of noise.

import type { Pixels } from 'hyperfeatures';
import { Random } from '../../dist/base/random.js';

const SIZES = [
  [200, 200],
  [320, 240],
  [640, 480],
];

const COLOURS = [
  ...[0, 16, 64, 128, 200, 255].map((grey) => [grey, grey, grey]),
  [255, 0, 0],
  [0, 135, 0],
  [0, 0, 255],
  [120, 60, 30],
];

/** The mean and the deviation, in grey levels. */
const NOISES = [
  [4, 2],
  [12, 5],
  [90, 10],
  [170, 25],
  [128, 50],
];

export function deadFrames(): Pixels[] {
  const random = new Random(1);
  const noises = [
    () => 256 * random.next(),
    ...NOISES.map(
      ([mean, deviation]) =>
        () =>
          mean + deviation * random.normal(),
    ),
  ];
  return SIZES.flatMap(([width, height]) => {
    const frame = (channels: number, sampleAt: (index: number) => number) => ({
      data: new Uint8ClampedArray(width * height * channels).map((_, index) => sampleAt(index)),
      width,
      height,
    });
    return [
      ...COLOURS.map((colour) => frame(3, (index) => colour[index % 3])),
      ...noises.flatMap((noise) => [frame(1, noise), frame(3, noise)]),
    ];
  });
}

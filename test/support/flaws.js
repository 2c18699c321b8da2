// Plates of noise with small round flaws, as an inspection camera sees them.

import { box } from './annotations.js';
import { Random, times } from './numbers.js';

/** `count` flaws of `side` pixels, each in a column of its own. Samples are from 0 to 255. */
export function plate(seed, { width = 320, height = 240, side = 12, count = 2 } = {}) {
  const random = new Random(seed);
  const data = Uint8Array.from({ length: width * height }, () => 110 + 20 * random.next());
  const column = Math.floor(width / count);
  const boxes = times(count, (index) => {
    const xmin = index * column + 32 + random.below(column - side - 64);
    const ymin = 32 + random.below(height - side - 64);
    for (let y = 0; y < side; y++) {
      for (let x = 0; x < side; x++) {
        const isInside = Math.hypot(2 * x + 1 - side, 2 * y + 1 - side) < side;
        if (isInside) data[(ymin + y) * width + xmin + x] -= 70;
      }
    }
    return box('spot', xmin, ymin, xmin + side, ymin + side);
  });
  return { image: { data, width, height, channels: 1 }, boxes };
}

export const plates = (count, firstSeed, options) =>
  times(count, (index) => plate(firstSeed + index, options));

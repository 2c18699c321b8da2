// Stand-in photographs, by the "dead leaves" model: overlapping discs whose radii follow an inverse
// cube law have the edges, occlusions and scale-free spectrum of natural images.

import sharp, { type Sharp } from 'sharp';
import { Random } from '../../dist/base/random.js';

const WIDTH = 320;
const HEIGHT = 240;
const LEAVES = 4000;
const SMALLEST_RADIUS = 2.5;
const LARGEST_RADIUS = 150;
const SENSOR_NOISE = 3;

/** Paints one shaded disc over whatever is there. */
function dropLeaf(canvas: Float32Array, random: Random): void {
  const radius = Math.min(SMALLEST_RADIUS / Math.sqrt(1 - random.next()), LARGEST_RADIUS);
  const [centreX, centreY] = [WIDTH * random.next(), HEIGHT * random.next()];
  const [slopeX, slopeY] = [random.normal() / 2, random.normal() / 2];
  const brightness = 120 + 40 * random.normal();
  const colour = [0, 1, 2].map(() => brightness + 12 * random.normal());
  const bottom = Math.min(centreY + radius, HEIGHT);
  for (let y = Math.max(Math.ceil(centreY - radius), 0); y < bottom; y++) {
    const reach = Math.sqrt(radius ** 2 - (y - centreY) ** 2);
    const right = Math.min(centreX + reach, WIDTH);
    for (let x = Math.max(Math.ceil(centreX - reach), 0); x < right; x++) {
      const shade = slopeX * (x - centreX) + slopeY * (y - centreY);
      for (let channel = 0; channel < 3; channel++) {
        canvas[3 * (y * WIDTH + x) + channel] = colour[channel] + shade;
      }
    }
  }
}

export async function generateImage(file: string, seed: number): Promise<void> {
  const random = new Random(seed);
  const canvas = new Float32Array(3 * WIDTH * HEIGHT).fill(128);
  for (let leaf = 0; leaf < LEAVES; leaf++) dropLeaf(canvas, random);
  const samples = new Uint8ClampedArray(
    canvas.map((value) => value + SENSOR_NOISE * random.normal()),
  );
  const raw = { width: WIDTH, height: HEIGHT, channels: 3 } as const;
  await sharp(samples, { raw }).blur(0.7).jpeg({ quality: 90 }).toFile(file);
}

const QUICK = { width: 256, height: 192, leaves: 1200 };

/** The same model in flat greys and without noise, which is many times as quick to draw. */
export function quickImage(seed: number): Sharp {
  const { width, height, leaves } = QUICK;
  const random = new Random(seed);
  const canvas = new Uint8Array(width * height).fill(128);
  for (let leaf = 0; leaf < leaves; leaf++) {
    const radius = Math.min(SMALLEST_RADIUS / Math.sqrt(1 - random.next()), height / 4);
    const [centreX, centreY, grey] = [
      width * random.next(),
      height * random.next(),
      30 + random.below(190),
    ];
    const bottom = Math.min(centreY + radius, height);
    for (let y = Math.max(Math.ceil(centreY - radius), 0); y < bottom; y++) {
      const reach = Math.sqrt(radius ** 2 - (y - centreY) ** 2);
      const right = Math.min(centreX + reach, width);
      for (let x = Math.max(Math.ceil(centreX - reach), 0); x < right; x++)
        canvas[y * width + x] = grey;
    }
  }
  return sharp(canvas, { raw: { width, height, channels: 1 } }).toColourspace('b-w');
}

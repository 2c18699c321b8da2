// Generated pictures for the tour. Every one has the same four kinds of striped disc, in equal
// numbers. The classes differ only in which kinds lie side by side.

import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import sharp from 'sharp';
import { randomFrom } from './random.ts';

/** Each class's two pairs of discs, by the angle of their stripes in degrees. */
const CLASSES = {
  crossed: [
    [0, 90],
    [45, 135],
  ],
  leaning: [
    [0, 45],
    [90, 135],
  ],
  reclining: [
    [0, 135],
    [45, 90],
  ],
};

/** In pixels. A picture has 2 x 2 cells, and each cell has a pair of discs. */
const CELL = 96;
const RADIUS = 9;
const SPACING = 32;

const random = randomFrom(1);

function drawDisc(pixels: Uint8Array, centreX: number, centreY: number, degrees: number): void {
  const angle = (degrees * Math.PI) / 180;
  for (let y = -RADIUS; y <= RADIUS; y++) {
    for (let x = -RADIUS; x <= RADIUS; x++) {
      const fade = Math.max(0, 1 - (x * x + y * y) / RADIUS ** 2);
      const wave = Math.sin(1.5 * (x * Math.cos(angle) + y * Math.sin(angle)));
      pixels[Math.round(centreY + y) * 2 * CELL + Math.round(centreX + x)] += 100 * fade * wave;
    }
  }
}

function drawPicture(pairs: number[][]) {
  const pixels = Uint8Array.from({ length: 4 * CELL ** 2 }, () => 120 + 16 * random());
  const first = Math.floor(2 * random());
  for (let cell = 0; cell < 4; cell++) {
    const x = CELL * ((cell % 2) + 0.4 + 0.2 * random());
    const y = CELL * (Math.floor(cell / 2) + 0.4 + 0.2 * random());
    const turn = 2 * Math.PI * random();
    const [dx, dy] = [Math.cos(turn), Math.sin(turn)].map((share) => (share * SPACING) / 2);
    const [one, other] = pairs[(first + cell) % 2];
    drawDisc(pixels, x - dx, y - dy, one);
    drawDisc(pixels, x + dx, y + dy, other);
  }
  return sharp(pixels, { raw: { width: 2 * CELL, height: 2 * CELL, channels: 1 } });
}

/** Writes `count` pictures of each class, in a sub-folder of its own. */
export async function writeMotifs(folder: string, count: number): Promise<void> {
  for (const [label, pairs] of Object.entries(CLASSES)) {
    await mkdir(path.join(folder, label), { recursive: true });
    for (let index = 0; index < count; index++) {
      await drawPicture(pairs).toFile(path.join(folder, label, `${index}.png`));
    }
  }
}

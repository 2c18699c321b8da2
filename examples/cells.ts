// Draws micrographs of tissue, with a label for each pixel: cells that have thin dark membranes, and
// a nucleus each. Each also holds a dark fibre, which is background.

import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import sharp from 'sharp';
import { randomFrom } from './random.ts';

/** A label is an index into this list. */
export const CELL_LABELS = ['background', 'membrane', 'nucleus'];

/** The usual distance between cells, in pixels. */
const SPACING = 48;

/** A grey image and its labels, each with a byte for every pixel. */
export function drawCells(width: number, height: number, seed: number) {
  const random = randomFrom(7919 * (seed + 1));
  const [columns, rows] = [width, height].map((side) => Math.ceil(side / SPACING) + 2);
  const cells = Array.from({ length: columns * rows }, (_, index) => ({
    x: SPACING * ((index % columns) - 0.85 + 0.7 * random()),
    y: SPACING * (Math.floor(index / columns) - 0.85 + 0.7 * random()),
    radius: 5 + 4 * random(),
    grey: 150 + 50 * random(),
    angle: Math.PI * random(),
  }));
  const exposure = 0.8 + 0.3 * random();
  const [data, labels] = [0, 1].map(() => new Uint8Array(width * height));
  for (let at = 0; at < data.length; at++) {
    const [x, y] = [at % width, Math.floor(at / width)];
    let [own, nearest, next] = [cells[0], Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
    for (let way = 0; way < 9; way++) {
      const row = Math.floor(y / SPACING) + Math.floor(way / 3);
      const cell = cells[row * columns + Math.floor(x / SPACING) + (way % 3)];
      const distance = Math.sqrt((x - cell.x) ** 2 + (y - cell.y) ** 2);
      next = Math.min(next, Math.max(distance, nearest));
      if (distance < nearest) [own, nearest] = [cell, distance];
    }
    labels[at] = next - nearest < 4 ? 1 : nearest < own.radius ? 2 : 0;
    const across = (x - own.x) * Math.cos(own.angle) + (y - own.y) * Math.sin(own.angle);
    const isFibre = Math.abs(across - 12) < 1.5 && nearest < 17;
    const grey = labels[at] > 0 || isFibre ? 90 : own.grey;
    data[at] = Math.min(exposure * grey + 90 * (random() - 0.5), 255);
  }
  return { image: { data, width, height, channels: 1 as const }, labels };
}

/** Writes `train.csv` and `test.csv`, with their images and masks, and `palette.csv`. */
export async function writeCells(
  folder: string,
  counts: { train: number; test: number },
  side = 512,
): Promise<void> {
  let seed = 0;
  for (const [part, count] of Object.entries(counts)) {
    await mkdir(path.join(folder, part), { recursive: true });
    const lines = ['path,mask'];
    for (let index = 0; index < count; index++) {
      const { image, labels } = drawCells(side, side, seed++);
      const files = [`${part}/${index}.png`, `${part}/${index}_mask.png`];
      for (const [at, data] of [image.data, labels].entries()) {
        await sharp(data, { raw: { width: side, height: side, channels: 1 } })
          .toColourspace('b-w')
          .toFile(path.join(folder, files[at]));
      }
      lines.push(files.join());
    }
    await writeFile(path.join(folder, `${part}.csv`), `${lines.join('\n')}\n`);
  }
  const entries = CELL_LABELS.map((label, index) => `${label},${index}\n`);
  await writeFile(path.join(folder, 'palette.csv'), `label,index\n${entries.join('')}`);
}

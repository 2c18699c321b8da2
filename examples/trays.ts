// Generated trays of twelve parts, each at any angle, under drifting light. In a faulty tray every
// part looks normal, but one is missing, added or swapped.

import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import sharp from 'sharp';
import { randomFrom } from './random.ts';

/** In pixels. Parts are at least `SPACING` apart. */
const SIDE = 320;
const SPACING = 50;

/** A washer, a nut, a bolt and a wedge: an SVG path about the origin, and a colour. */
const PARTS = [
  ['M-20 0a20 20 0 1 0 40 0a20 20 0 1 0-40 0M-10 0a10 10 0 1 0 20 0a10 10 0 1 0-20 0', '#c9a23f'],
  ['M20 0L10 17H-10L-20 0L-10-17H10ZM-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0', '#b4bec8'],
  ['M-21-9H-13V-4H21V4H-13V9H-21Z', '#6f9bd1'],
  ['M22 0L-13 16V-16Z', '#cf6b57'],
];

/** The kind of part at each place of a good tray, row by row. */
const KIT = [0, 1, 2, 3, 2, 3, 0, 1, 1, 0, 3, 2];

export const FAULTS = ['missing', 'added', 'swapped'] as const;

export interface TrayOptions {
  /** Whether the parts lie anywhere, so that only their numbers can be wrong. */
  isLoose?: boolean;
  /** Whether all parts have one colour, so that only their shapes differ. */
  isGrey?: boolean;
}

/** A place for each part of the kit, and a spare one. */
function drawPlaces(random: () => number, isLoose = false): number[][] {
  const within = (low: number, high: number) => low + (high - low) * random();
  if (!isLoose) {
    const places = KIT.map((_, at) => [
      46 + 76 * (at % 4) + within(-5, 5),
      50 + 84 * (at >> 2) + within(-5, 5),
    ]);
    return [...places, [within(40, SIDE - 40), SIDE - 34]];
  }
  const places: number[][] = [];
  while (places.length <= KIT.length) {
    const [x, y] = [within(28, SIDE - 28), within(28, SIDE - 28)];
    if (places.every(([u, v]) => Math.hypot(x - u, y - v) > SPACING)) places.push([x, y]);
  }
  return places;
}

/** The kind of part at each place. In a loose tray, to swap a part is to replace it by another kind. */
function drawKinds(random: () => number, label: string, isLoose = false) {
  const kinds: (number | undefined)[] = [...KIT];
  const place = Math.floor(random() * KIT.length);
  const other = (KIT[place] + 1 + Math.floor(random() * (PARTS.length - 1))) % PARTS.length;
  if (label === 'missing') kinds[place] = undefined;
  if (label === 'added') kinds.push(other);
  if (label === 'swapped') kinds[place] = other;
  if (label === 'swapped' && !isLoose) kinds[KIT.indexOf(other)] = KIT[place];
  return kinds;
}

async function drawTray(random: () => number, label: string, { isLoose, isGrey }: TrayOptions) {
  const places = drawPlaces(random, isLoose);
  const shapes = drawKinds(random, label, isLoose).map((kind, at) => {
    if (kind === undefined) return '';
    const [outline, colour] = PARTS[kind];
    const pose = `translate(${places[at]}) rotate(${360 * random()}) scale(${0.98 + 0.04 * random()})`;
    return `<path d="${outline}" fill="${isGrey ? '#bbb' : colour}" fill-rule="evenodd" transform="${pose}"/>`;
  });
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${SIDE}" height="${SIDE}"><rect width="100%" height="100%" fill="#444"/>${shapes.join('')}</svg>`;
  const pixels = new Uint8ClampedArray(
    await sharp(Buffer.from(svg)).removeAlpha().raw().toBuffer(),
  );

  const [exposure, tiltX, tiltY] = [
    0.8 + 0.35 * random(),
    0.3 * (random() - 0.5),
    0.3 * (random() - 0.5),
  ];
  for (let pixel = 0; pixel < SIDE * SIDE; pixel++) {
    const light =
      exposure * (1 + tiltX * ((pixel % SIDE) / SIDE - 0.5) + tiltY * (pixel / SIDE ** 2 - 0.5));
    const noise = 10 * (random() - 0.5);
    for (let at = 3 * pixel; at < 3 * pixel + 3; at++) pixels[at] = light * pixels[at] + noise;
  }
  return sharp(pixels, { raw: { width: SIDE, height: SIDE, channels: 3 } }).jpeg({ quality: 95 });
}

/** Writes `train/good/`, `test/good/`, and a folder beside that for each fault. `test` counts each of those. */
export async function writeTrays(
  folder: string,
  counts: { train: number; test: number },
  options: TrayOptions = {},
  seed = 1,
): Promise<void> {
  const random = randomFrom(seed);
  for (const [part, labels] of [
    ['train', ['good']],
    ['test', ['good', ...FAULTS]],
  ] as const) {
    for (const label of labels) {
      await mkdir(path.join(folder, part, label), { recursive: true });
      for (let index = 0; index < counts[part]; index++) {
        await (await drawTray(random, label, options)).toFile(
          path.join(folder, part, label, `${index}.jpg`),
        );
      }
    }
  }
}

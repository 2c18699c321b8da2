// Stand-in screenshots and documents, which all share one layout.

import { range } from '../../dist/base/matrix.js';
import type { Random } from '../../dist/base/random.js';
import type { Size } from './images.ts';

const LETTERS = 'eeetttaaooiinnsshrdlcumwfgypbvk';

/** In pixels. */
const [BAR, MENU, LINE] = [36, 110, 22];

const wordOf = (random: Random) =>
  range(2 + random.below(7))
    .map(() => LETTERS[random.below(LETTERS.length)])
    .join('');

export const wordsOf = (random: Random, count: number) =>
  range(count)
    .map(() => wordOf(random))
    .join(' ');

/** An SVG with the same title bar and menu as every other, and its own text. */
export function pageOf({ width, height }: Size, random: Random): Buffer {
  const text = (x: number, line: number, words: string) =>
    `<text x="${x}" y="${BAR + LINE * (line + 1)}">${words}</text>`;
  const menu = ['Home', 'News', 'Pictures', 'Archive', 'Contact'].map((name, line) =>
    text(12, line, name),
  );
  const body = range(Math.floor((height - BAR) / LINE) - 1).map((line) =>
    text(MENU + 16, line, wordsOf(random, Math.floor((width - MENU) / 50))),
  );
  return Buffer.from(`<svg width="${width}" height="${height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/><rect width="${MENU}" height="100%" fill="#e4e8ee"/>
<rect width="100%" height="${BAR}" fill="#27496d"/><circle cx="24" cy="18" r="11" fill="#f2a541"/>
<text x="46" y="25" font-size="19" fill="white">The Daily Example</text>${menu.join('')}${body.join('')}</svg>`);
}

// ImageJ and tifffile say in a directory's description how the planes from there on are ordered.

import type { Directory } from './directories.js';
import { unsupported } from './samples.js';

/** `count` planes, in which the channel changes after every `step`. */
export interface Order {
  count: number;
  channels: number;
  step: number;
  /** Whether one directory may stand for them all, as it does in a very large stack. */
  mayShareDirectory: boolean;
}

function imageJOrder(description: string): Order {
  const field = (name: string) => Number(description.match(`\n${name}=(\\d+)`)?.[1] ?? 1);
  return { count: field('images'), channels: field('channels'), step: 1, mayShareDirectory: true };
}

/** In a 3-D array, a narrower last axis holds channels: each plane is then one row of an image. */
const MIN_WIDTH = 16;

const product = (sides: number[]) => sides.reduce((a, b) => a * b, 1);

/** tifffile records an array's shape, and its axes if it was told them. */
function tifffileOrder({ description, width, height, samples }: Directory): Order {
  const shape = (description.match(/"shape": \[([\d, ]+)\]/)?.[1] ?? '').split(',').map(Number);
  const count = product(shape) / (width * height * samples);
  if (shape.length === 3 && count >= MIN_WIDTH && width < MIN_WIDTH && width === shape[2]) {
    throw unsupported(
      `a page for each row of its ${shape.join('x')} array (write it with planarconfig='contig')`,
    );
  }
  const [, before, after] = description.match(/"axes": "(\w*)C(\w*)YX\w?"/i) ?? [];
  const [channels, ...inner] =
    before === undefined ? [1] : shape.slice(before.length, before.length + 1 + after.length);
  // Interleaved channels have no planes of their own.
  const isApart = count % (channels * product(inner)) === 0;
  const order = isApart ? { channels, step: product(inner) } : { channels: 1, step: 1 };
  return { count, ...order, mayShareDirectory: description.includes('"truncated": true') };
}

export const startsSeries = (description: string) => /^(ImageJ=|\{"shape":)/.test(description);

/** Undefined unless the directory starts a series. */
export function orderOf(first: Directory): Order | undefined {
  if (!startsSeries(first.description)) return undefined;
  return first.description.startsWith('ImageJ=')
    ? imageJOrder(first.description)
    : tifffileOrder(first);
}

// Images with a label for each pixel, for the task segment.

import { train } from 'hyperfeatures';
import { drawCells } from '../../examples/cells.ts';

export const PALETTE = [
  { label: 'membrane', index: 1 },
  { label: 'nucleus', index: 2 },
  { label: 'void', index: 255 },
];

export function cells(seed, width = 128, height = width) {
  const { image, labels } = drawCells(width, height, seed);
  return { image, mask: { ...image, data: labels } };
}

export const segmenter = (examples, options) =>
  train(examples, { task: 'segment', palette: PALETTE, steps: 120, ...options });

/** Of the pixels that have a label in either of two label maps, the share that have it in both. */
export function iouOf(found, wanted, label) {
  let [both, either] = [0, 0];
  for (let at = 0; at < wanted.length; at++) {
    both += found[at] === label && wanted[at] === label;
    either += found[at] === label || wanted[at] === label;
  }
  return both / either;
}

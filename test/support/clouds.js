// Random arguments for the latent search. Their values are a few small integers, so that all the
// arithmetic is exact and ties abound.

import * as fc from 'fast-check';
import { unwritten } from './backends.js';
import { times } from './numbers.js';

const upTo = (max, min = 1) => fc.integer({ min, max });

export const cloudShapes = {
  cols: upTo(35),
  parts: upTo(3, 0),
  models: upTo(70),
  each: upTo(3),
  offset: fc.constantFrom(0, 100),
};

export function wholeMatrix(random, rows, cols, offset = 0) {
  return {
    data: Float32Array.from(times(rows * cols, () => offset + random.below(3))),
    rows,
    cols,
  };
}

/** Windows whose ends never fall, but which may be empty. */
function windows(random, count, items) {
  const rising = () => times(count, () => random.below(items + 1)).sort((a, b) => a - b);
  const [begins, ends] = [rising(), rising()];
  return Int32Array.from(begins.flatMap((begin, at) => [begin >> 1, ends[at]]));
}

/** Two grids. Each part is some rectangles between them, or lists. */
export function randomClouds(random, { cols, parts, offset }) {
  const gridAt = (first) => ({ first, columns: 1 + random.below(7), rows: 1 + random.below(5) });
  const fine = gridAt(0);
  const coarse = gridAt(fine.columns * fine.rows);
  const count = coarse.first + coarse.columns * coarse.rows;
  const rectangles = () => {
    const [roots, nodes] = times(2, () => [fine, coarse][random.below(2)]);
    const across = windows(random, roots.columns, nodes.columns);
    return { roots, nodes, across, down: windows(random, roots.rows, nodes.rows) };
  };
  const lists = () => {
    const offsets = new Int32Array(count + 1);
    for (let at = 0; at < count; at++) offsets[at + 1] = offsets[at] + random.below(3);
    const run = () => times(2, () => random.below(count + 1)).sort((a, b) => a - b);
    return { count, offsets, runs: Int32Array.from(times(offsets[count], run).flat()) };
  };
  return {
    nodes: wholeMatrix(random, count, cols, offset),
    parts: times(parts, () =>
      random.below(3) === 0 ? lists() : times(random.below(4), rectangles),
    ),
  };
}

export const randomAnchors = (random, { cols, parts, models, each, offset }) => ({
  roots: wholeMatrix(random, models, cols, offset),
  parts: times(parts, () => wholeMatrix(random, models * each, cols, offset)),
});

export const matches = (rows, cols, parts) => ({
  distances: unwritten(rows, cols),
  choices: times(parts, () => new Int32Array(rows * cols).fill(-2)),
});

// Tells instance masks from semantic masks.

import { sum } from '../../base/matrix.js';

/** An instance is one component unless it is occluded, whereas a class often has several. */
const MAX_PARTS_PER_VALUE = 1.25;

/** How many values it takes for each pattern to suggest instances. Fewer may well be classes. */
const MIN_VALUES = {
  /** Every mask has the values 1 to n, and n varies. */
  counted: 3,
  /** The same, with one n for all masks. */
  alwaysCounted: 5,
  /** No value occurs in two masks. */
  unique: 10,
  inOneMask: 20,
};

/** `masks` holds the label of each connected component of each mask, as read without a palette. */
export function seemNumbered(masks: string[][]): boolean {
  const sets = masks.filter((parts) => parts.length > 0).map((parts) => new Set(parts));
  const sizes = sets.map(({ size }) => size);
  if (sum(masks.map((parts) => parts.length)) > MAX_PARTS_PER_VALUE * sum(sizes)) return false;

  const maxSize = Math.max(0, ...sizes);
  const countsFromOne = sets.every((set) => [...set].every((label) => Number(label) <= set.size));
  const varies = sizes.some((size) => size < maxSize);
  const distinct = new Set(masks.flat()).size;
  return (
    (countsFromOne && maxSize >= MIN_VALUES[varies ? 'counted' : 'alwaysCounted']) ||
    (distinct === sum(sizes) && distinct >= MIN_VALUES.unique) ||
    maxSize >= MIN_VALUES.inOneMask
  );
}

// Tells masks that number their objects from masks whose values are classes.

import { sum } from '../../base/matrix.js';

/** An object is in one piece, unless another hides its middle. A class is often in several. */
const MAX_PARTS_A_VALUE = 1.25;

/** Fewer values than this are as likely to be classes, however they are laid out. */
const MIN_VALUES = { counted: 3, alwaysCounted: 5, unique: 10, inOneMask: 20 };

/** `masks` holds the label of each connected part of each mask, as read without a palette. */
export function seemNumbered(masks: string[][]): boolean {
  const sets = masks.filter((parts) => parts.length > 0).map((parts) => new Set(parts));
  const sizes = sets.map(({ size }) => size);
  if (sum(masks.map((parts) => parts.length)) > MAX_PARTS_A_VALUE * sum(sizes)) return false;

  const most = Math.max(0, ...sizes);
  const countsFromOne = sets.every((set) => [...set].every((label) => Number(label) <= set.size));
  const varies = sizes.some((size) => size < most);
  const distinct = new Set(masks.flat()).size;
  return (
    (countsFromOne && most >= MIN_VALUES[varies ? 'counted' : 'alwaysCounted']) ||
    (distinct === sum(sizes) && distinct >= MIN_VALUES.unique) ||
    most >= MIN_VALUES.inOneMask
  );
}

// Reads annotations as training does, without decoding their images.

import { readGroundTruth } from '../../dist/datasets/annotations/ground-truth.js';
import { labelMapOf } from '../../dist/datasets/annotations/label-map.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';

/** The example is cloned, as it is on its way to a thread. */
export const truthOf = (example, size, masks) =>
  readGroundTruth(structuredClone(example), size, masks, DEFAULT_LIMITS);

export const mapOf = async (example, classes, size, masks) =>
  labelMapOf(await truthOf(example, size, masks), classes, size);

/** How many pixels differ from `wanted`, apart from those whose value it has within one pixel. */
export function countOffEdge(found, wanted, { width }) {
  const steps = [-1, 0, 1];
  const isNear = (value, at) =>
    steps.some((down) => steps.some((across) => wanted[at + down * width + across] === value));
  return found.filter((value, at) => !isNear(value, at)).length;
}

export const countDifferent = (found, wanted) =>
  found.filter((value, at) => value !== wanted[at]).length;

// Decides whether two images hold the same picture. Keypoints propose how one lies in the other,
// and the thumbnails must then agree over nearly all of one of them.

import { bytesOf } from '../base/bytes.js';
import type { Context } from '../runtime/context.js';
import { conflictsIn } from './agreement.js';
import { align } from './alignment.js';
import type { Fingerprint, Thumbnail } from './fingerprint.js';
import { KEYPOINT } from './keypoints.js';
import { type Cell, cellsOf } from './overlap.js';
import { WHOLE_PICTURE, xOf, yOf } from './pose.js';
import {
  inverseOf,
  isInSquare,
  mapX,
  mapY,
  rescaled,
  SYMMETRIES,
  shareInSquare,
  type Transform,
} from './transform.js';

/** The least share of one picture that lies in the other. A 15° tilt within a frame leaves 89%. */
const MIN_CONTAINED = 0.85;
/** The least share of a picture that a copy covers. Anything smaller is more likely a logo. */
const MIN_AREA = 1 / 40;
/**
 * Shares of the keypoints in the overlap that match. Pages of text, or machined parts, look alike
 * as thumbnails: only their keypoints see the finer differences.
 */
const MATCHED = { min: 0.11, doubtful: 0.25 };
/** That share says nothing with fewer keypoints, or if one picture is stretched by more. */
const FEW_KEYPOINTS = 20;
const MAX_STRETCH = 1.1;

export interface Verified {
  /** From the first picture's unit square to the second's. */
  transform: Transform;
  /** The cells in which they differ, and what share of the overlap those are. */
  conflicts: Cell[];
  overlaid: number;
}

/** What turns lengths in units of a picture's longer side into coordinates in its unit square. */
function unitsOf({ facts: { width, height } }: Fingerprint): number[] {
  return [Math.max(width, height) / width, Math.max(width, height) / height];
}

/** How many of a picture's keypoints a transform takes into the other picture. */
function keypointsInside(own: Fingerprint, transform: Transform): number {
  const [across, down] = unitsOf(own);
  let count = 0;
  for (let at = KEYPOINT.pose; at < own.keypoints.length; at += KEYPOINT.length) {
    const pose = own.keypoints[at];
    if (pose !== WHOLE_PICTURE && isInSquare(transform, across * xOf(pose), down * yOf(pose)))
      count++;
  }
  return count;
}

function isNested(transform: Transform): boolean {
  const shares = [shareInSquare(transform), shareInSquare(inverseOf(transform))];
  return Math.max(...shares) >= MIN_CONTAINED && Math.min(...shares) >= MIN_AREA;
}

function isStretched({ facts: a }: Fingerprint, { facts: b }: Fingerprint, transform: Transform) {
  const { xx, xy, yx, yy } = rescaled(transform, [a.width, a.height], [b.width, b.height]);
  return Math.abs(Math.log(Math.hypot(xx, yx) / Math.hypot(xy, yy))) > Math.log(MAX_STRETCH);
}

const SKETCH_SIDE = 12;

/** The symmetry under which a few samples of two whole pictures have the largest product. */
function likeliestSymmetry(a: Thumbnail, b: Thumbnail): Transform {
  const sample = ({ data, rows, cols }: Thumbnail, x: number, y: number) =>
    data[Math.floor(y * rows) * cols + Math.floor(x * cols)];
  let [best, largest] = [SYMMETRIES[0], 0];
  for (const symmetry of SYMMETRIES) {
    let product = 0;
    for (let y = 0.5 / SKETCH_SIDE; y < 1; y += 1 / SKETCH_SIDE) {
      for (let x = 0.5 / SKETCH_SIDE; x < 1; x += 1 / SKETCH_SIDE) {
        product += sample(a, x, y) * sample(b, mapX(symmetry, x, y), mapY(symmetry, x, y));
      }
    }
    if (product > largest) [best, largest] = [symmetry, product];
  }
  return best;
}

const areEqual = (a: Fingerprint, b: Fingerprint) =>
  bytesOf(a.keypoints).equals(bytesOf(b.keypoints)) &&
  bytesOf(a.thumbnail.data).equals(b.thumbnail.data);

/** Undefined unless one is a copy of the other. Neither may be blank. */
export function verify(context: Context, a: Fingerprint, b: Fingerprint): Verified | undefined {
  if (areEqual(a, b)) return { transform: SYMMETRIES[0], conflicts: [], overlaid: 0 };
  const aligned = align(context, a.keypoints, b.keypoints);

  function attempt(transform: Transform): Verified | undefined {
    const shared = Math.min(
      keypointsInside(a, transform),
      keypointsInside(b, inverseOf(transform)),
    );
    const isTelling = shared >= FEW_KEYPOINTS && !isStretched(a, b, transform);
    const matched = isTelling ? (aligned?.matches ?? 0) / shared : 1;
    if (matched < MATCHED.min) return undefined;
    const cells = cellsOf(context, a.thumbnail, b.thumbnail, transform);
    const conflicts = conflictsIn(cells, matched < MATCHED.doubtful);
    return conflicts && { transform, conflicts, overlaid: conflicts.length / cells.length };
  }

  const transform = aligned && rescaled(aligned.transform, unitsOf(a), unitsOf(b));
  const found = transform && isNested(transform) ? attempt(transform) : undefined;
  return found ?? attempt(likeliestSymmetry(a.thumbnail, b.thumbnail));
}

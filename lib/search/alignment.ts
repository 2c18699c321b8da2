// Finds how one picture lies in another, from the keypoints that they share.

import { range } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import { KEYPOINT, nearPairs } from './keypoints.js';
import { angleOf, handednessOf, octavesOf, sigmaOf, WHOLE_PICTURE, xOf, yOf } from './pose.js';
import { mapX, mapY, type Transform } from './transform.js';

const { pose: POSE, length: LENGTH } = KEYPOINT;

/** The poses of two keypoints with like codes, one from each picture. */
export interface Match {
  from: number;
  to: number;
}

const flipOf = ({ from, to }: Match) => handednessOf(from) * handednessOf(to);
const turnOf = (match: Match) => angleOf(match.to) - flipOf(match) * angleOf(match.from);
const zoomOf = ({ from, to }: Match) => octavesOf(to) - octavesOf(from);

/** How far the matches of one transform may differ: in radians, octaves, and a share of a length. */
const TOLERANCE = { turn: 0.45, zoom: 0.45, offset: 0.25 };

/** The matches that agree with `anchor`, which alone gives a rough similarity transform. */
function agreeingWith(anchor: Match, matches: Match[]): Match[] {
  const flip = flipOf(anchor);
  const turn = turnOf(anchor);
  const zoom = zoomOf(anchor);
  const cos = 2 ** zoom * Math.cos(turn);
  const sin = 2 ** zoom * Math.sin(turn);
  return matches.filter((match) => {
    if (match === anchor) return true;
    if (flipOf(match) !== flip || Math.abs(zoomOf(match) - zoom) > TOLERANCE.zoom) return false;
    const turns = (turnOf(match) - turn) / (2 * Math.PI);
    if (2 * Math.PI * Math.abs(turns - Math.round(turns)) > TOLERANCE.turn) return false;
    const x = xOf(match.from) - xOf(anchor.from);
    const y = flip * (yOf(match.from) - yOf(anchor.from));
    const toX = xOf(match.to) - xOf(anchor.to);
    const toY = yOf(match.to) - yOf(anchor.to);
    const error = (cos * x - sin * y - toX) ** 2 + (sin * x + cos * y - toY) ** 2;
    return error < TOLERANCE.offset ** 2 * (toX ** 2 + toY ** 2);
  });
}

/** The largest set of matches that agree with one of the first `anchors`. */
export function consensusOf(matches: Match[], anchors: number): Match[] {
  let best: Match[] = [];
  for (let at = 0; at < Math.min(anchors, matches.length); at++) {
    if (2 * best.length > matches.length) break;
    const agreeing = agreeingWith(matches[at], matches);
    if (agreeing.length > best.length) best = agreeing;
  }
  return best;
}

/** The similarity transform with the least squared error. Small keypoints are placed best. */
function fit(matches: Match[]): Transform {
  const flip = flipOf(matches[0]);
  let [total, fromX, fromY, toX, toY, dot, cross, square] = [0, 0, 0, 0, 0, 0, 0, 0];
  for (const { from, to } of matches) {
    const weight = 1 / sigmaOf(to) ** 2;
    const x = xOf(from);
    const y = flip * yOf(from);
    total += weight;
    fromX += weight * x;
    fromY += weight * y;
    toX += weight * xOf(to);
    toY += weight * yOf(to);
    dot += weight * (x * xOf(to) + y * yOf(to));
    cross += weight * (x * yOf(to) - y * xOf(to));
    square += weight * (x * x + y * y);
  }
  const spread = square - (fromX ** 2 + fromY ** 2) / total;
  const cos = (dot - (fromX * toX + fromY * toY) / total) / spread;
  const sin = (cross - (fromX * toY - fromY * toX) / total) / spread;
  const x0 = (toX - cos * fromX + sin * fromY) / total;
  const y0 = (toY - sin * fromX - cos * fromY) / total;
  return { xx: cos, xy: -flip * sin, x0, yx: sin, yy: flip * cos, y0 };
}

/** In units of the keypoint's σ. */
function errorOf(transform: Transform, { from, to }: Match): number {
  const x = mapX(transform, xOf(from), yOf(from)) - xOf(to);
  const y = mapY(transform, xOf(from), yOf(from)) - yOf(to);
  return Math.sqrt(x * x + y * y) / sigmaOf(to);
}

/** The most bits in which the codes of a match differ. */
const MAX_DISTANCE = 16;
const ANCHORS = 16;
/** Each round of fitting keeps the matches whose error is below its bound. */
const ERROR_BOUNDS = [4, 1.5, 0.7];
const MIN_MATCHES = 3;

/** Each keypoint of `from` with the nearest code in `to`, nearest first. */
function matchesOf(context: Context, from: Int32Array, to: Int32Array): Match[] {
  const [queries, entries] = [from.length / LENGTH, to.length / LENGTH];
  const scans = context.integers('scans', 3 * queries).fill(0);
  for (let query = 0; query < queries; query++) {
    scans[3 * query] = query;
    scans[3 * query + 2] = entries;
  }
  const pairs = nearPairs(context, from, to, scans, {
    maxDistance: MAX_DISTANCE,
    capacity: queries * entries,
  });
  const byDistance: Match[][] = range(MAX_DISTANCE + 1).map(() => []);
  for (let at = 0, best = 0; at < pairs.length; at += 3) {
    if (pairs[at + 2] < pairs[best + 2]) best = at;
    if (pairs[at + 3] === pairs[at]) continue; // This query has more pairs.
    const match = {
      from: from[LENGTH * pairs[best] + POSE],
      to: to[LENGTH * pairs[best + 1] + POSE],
    };
    if (match.from !== WHOLE_PICTURE && match.to !== WHOLE_PICTURE)
      byDistance[pairs[best + 2]].push(match);
    best = at + 3;
  }
  return byDistance.flat();
}

/** The transform that most matches agree on, in units of each picture's longer side. */
export function align(context: Context, from: Int32Array, to: Int32Array) {
  const matches = matchesOf(context, from, to);
  let inliers = consensusOf(matches, ANCHORS);
  if (inliers.length < MIN_MATCHES) return undefined;
  const flip = flipOf(inliers[0]);
  for (const bound of ERROR_BOUNDS) {
    const transform = fit(inliers);
    inliers = matches.filter(
      (match) => flipOf(match) === flip && errorOf(transform, match) < bound,
    );
    if (inliers.length < MIN_MATCHES) return undefined;
  }
  return { transform: fit(inliers), matches: inliers.length };
}

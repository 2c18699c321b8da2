// An index of every keypoint, in buckets by the first bits of its code. A query looks in its own
// bucket and in those that its doubtful bits lead to, as in multi-probe LSH (Lv et al., 2007). The
// buckets multiply with the collection, so the work for each image stays about the same.

import { argMax, clamp, range } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import { sharedIntegers } from '../runtime/shared.js';
import { consensusOf, type Match } from './alignment.js';
import { DOUBTS, KEYPOINT, nearPairs } from './keypoints.js';
import { WHOLE_PICTURE } from './pose.js';

/** An entry is a keypoint with its image in place of its doubts. */
const { head: HEAD, tail: TAIL, pose: POSE, doubts: IMAGE, length: LENGTH } = KEYPOINT;

export interface InvertedFile {
  /** A code's bucket is its head, shifted right by this. */
  shift: number;
  /** Bucket b has the entries from starts[b] up to starts[b + 1], in the order of their images. */
  starts: Int32Array;
  entries: Int32Array;
}

const ENTRIES_PER_BUCKET = 2;
/** Of a fuller bucket, a query reads only this many entries around its own image's place. */
const MAX_VISITS = 32;
/** The most bits in which the codes of a hit differ. */
const MAX_DISTANCE = 11;
const MAX_WHOLE_DISTANCE = 6;
/** The least hits that must agree on a transform. A hit on the whole picture counts as many. */
const MIN_VOTES = 2;
const MAX_CANDIDATES = 12;
const ANCHORS = 8;

/** Calls `visit` with each image's keypoints in turn. */
type Walk = (visit: (keypoints: Int32Array, image: number) => void) => Promise<void>;

/** A counting sort of at most `count` keypoints, which walks them twice. */
export async function buildIndex(count: number, walk: Walk): Promise<InvertedFile> {
  const shift = 32 - clamp(Math.ceil(Math.log2(count / ENTRIES_PER_BUCKET)), 8, 28);
  // Bucket b is counted at b + 2, and filling it moves starts[b + 1] from its start to its end.
  const starts = sharedIntegers(2 ** (32 - shift) + 2);
  await walk((keypoints) => {
    for (let at = 0; at < keypoints.length; at += LENGTH)
      starts[(keypoints[at + HEAD] >>> shift) + 2]++;
  });
  for (let bucket = 1; bucket < starts.length; bucket++) starts[bucket] += starts[bucket - 1];

  const entries = sharedIntegers(LENGTH * starts[starts.length - 1]);
  await walk((keypoints, image) => {
    for (let at = 0; at < keypoints.length; at += LENGTH) {
      const entry = LENGTH * starts[(keypoints[at + HEAD] >>> shift) + 1]++;
      entries[entry + HEAD] = keypoints[at + HEAD];
      entries[entry + TAIL] = keypoints[at + TAIL];
      entries[entry + POSE] = keypoints[at + POSE];
      entries[entry + IMAGE] = image;
    }
  });
  return { shift, starts, entries };
}

/** The first of the MAX_VISITS entries, from `start` up to `end`, that lie around an image's place. */
function windowAround(entries: Int32Array, start: number, end: number, image: number): number {
  let [low, high] = [start, end];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (entries[LENGTH * middle + IMAGE] < image) low = middle + 1;
    else high = middle;
  }
  return clamp(low - MAX_VISITS / 2, start, end - MAX_VISITS);
}

/** For each bucket that a query probes: its keypoint, and the start and the end of what it reads. */
function probesOf(context: Context, index: InvertedFile, image: number, keypoints: Int32Array) {
  const { shift, starts, entries } = index;
  const probes = context.integers('probes', ((3 * keypoints.length) / LENGTH) << DOUBTS);
  let length = 0;
  // Nothing in this loop waits for a read of `starts`, so its cache misses overlap.
  for (let at = 0; at < keypoints.length; at += LENGTH) {
    const doubts = keypoints[at + KEYPOINT.doubts] >>> shift;
    // Each subset of the doubtful bits, from the empty one round to it again.
    let flips = 0;
    do {
      const bucket = (keypoints[at + HEAD] >>> shift) ^ flips;
      probes[length++] = at / LENGTH;
      probes[length++] = starts[bucket];
      probes[length++] = starts[bucket + 1];
      flips = (flips - doubts) & doubts;
    } while (flips !== 0);
  }
  for (let at = 0; at < length; at += 3) {
    if (probes[at + 2] - probes[at + 1] <= MAX_VISITS) continue;
    probes[at + 1] = windowAround(entries, probes[at + 1], probes[at + 2], image);
    probes[at + 2] = probes[at + 1] + MAX_VISITS;
  }
  return probes.subarray(0, length);
}

/** For each other image, the keypoints whose codes are near one of the query's. */
function hitsOf(context: Context, index: InvertedFile, image: number, keypoints: Int32Array) {
  const { entries } = index;
  const probes = probesOf(context, index, image, keypoints);
  const hits = new Map<number, Match[]>();
  const limits = { maxDistance: MAX_DISTANCE, capacity: (MAX_VISITS * probes.length) / 3 };
  const pairs = nearPairs(context, keypoints, entries, probes, limits);
  for (let at = 0; at < pairs.length; at += 3) {
    const other = entries[LENGTH * pairs[at + 1] + IMAGE];
    const from = keypoints[LENGTH * pairs[at] + POSE];
    const to = entries[LENGTH * pairs[at + 1] + POSE];
    if (other === image || (from === WHOLE_PICTURE) !== (to === WHOLE_PICTURE)) continue;
    if (from === WHOLE_PICTURE && pairs[at + 2] > MAX_WHOLE_DISTANCE) continue;
    const matches = hits.get(other);
    if (!matches) hits.set(other, [{ from, to }]);
    else if (matches[matches.length - 1].from !== from) matches.push({ from, to });
  }
  return hits;
}

interface Candidate {
  image: number;
  /** The poses of the query's keypoints that vote for it. */
  voters: number[];
}

/**
 * Picks candidates one by one, and halves a keypoint's vote each time that it wins. Otherwise the
 * pages that share a template would take every place, and leave none for the photo on the page.
 */
function diverse(candidates: Candidate[]): Candidate[] {
  if (candidates.length <= MAX_CANDIDATES) return candidates;
  const weights = new Map<number, number>();
  const scoreOf = ({ voters }: Candidate) =>
    voters.reduce((total, pose) => total + (weights.get(pose) ?? 1), 0);
  // Scores only fall, so a candidate whose last score cannot win needs no new one.
  const scores = candidates.map(({ voters }) => voters.length);
  const picked: Candidate[] = [];
  while (picked.length < MAX_CANDIDATES) {
    const best = argMax(scores);
    const score = scoreOf(candidates[best]);
    const isCurrent = score === scores[best];
    scores[best] = isCurrent ? -1 : score;
    if (!isCurrent) continue;
    picked.push(candidates[best]);
    for (const pose of candidates[best].voters) weights.set(pose, (weights.get(pose) ?? 1) / 2);
  }
  return picked;
}

/** The images that are likeliest to share a picture with one of those in the index. */
export function shortlist(
  context: Context,
  index: InvertedFile,
  query: number,
  keypoints: Int32Array,
) {
  const candidates: Candidate[] = [];
  for (const [image, hits] of hitsOf(context, index, query, keypoints)) {
    // The codes of the whole picture come first.
    const isWhole = hits[0].from === WHOLE_PICTURE;
    if (!isWhole && hits.length < MIN_VOTES) continue;
    const voters = consensusOf(hits.slice(Number(isWhole)), ANCHORS).map(({ from }) => from);
    if (isWhole) voters.push(...range(MIN_VOTES).fill(WHOLE_PICTURE));
    if (voters.length >= MIN_VOTES) candidates.push({ image, voters });
  }
  return diverse(candidates).map(({ image, voters }) => ({ image, votes: voters.length }));
}

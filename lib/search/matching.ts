// From stored fingerprints to groups: index, shortlist, compare.

import { setImmediate } from 'node:timers/promises';
import { range } from '../base/matrix.js';
import type { Reporter } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { compare } from './compare.js';
import { findGroups, type Group, type Pair } from './groups.js';
import { buildIndex, type InvertedFile, shortlist } from './inverted-file.js';
import { KEYPOINT } from './keypoints.js';
import { type Fingerprints, readFingerprint } from './store.js';

/** The images, or the pairs, of one operation. */
const BATCH = 128;

/**
 * In a large collection only each image's best keypoints are indexed, so that the index stays
 * within `entries` (640 MB) for as long as `min` allows. All of them are still looked up.
 */
const INDEXED = { entries: 40e6, min: 96 };

const shortlistImages = defineOperation(
  import.meta.url,
  'shortlist',
  (
    context,
    { store, index, images }: { store: Fingerprints; index: InvertedFile; images: number[] },
  ) =>
    images.map((image) =>
      shortlist(context, index, image, readFingerprint(store, image).keypoints),
    ),
);

const comparePairs = defineOperation(
  import.meta.url,
  'compare',
  (context, { store, pairs }: { store: Fingerprints; pairs: Pair[] }) =>
    pairs.map(([a, b]) => compare(context, readFingerprint(store, a), readFingerprint(store, b))),
);

const batchesOf = <T>(items: T[]) =>
  range(Math.ceil(items.length / BATCH)).map((at) => items.slice(at * BATCH, (at + 1) * BATCH));

function indexOf(run: Reporter, store: Fingerprints, count: number): Promise<InvertedFile> {
  const length = KEYPOINT.length * Math.max(Math.floor(INDEXED.entries / count), INDEXED.min);
  let done = 0;
  return buildIndex(
    Math.min(store.keypoints, (count * length) / KEYPOINT.length),
    async (visit) => {
      for (const images of batchesOf(range(count))) {
        for (const image of images)
          visit(readFingerprint(store, image).keypoints.subarray(0, length), image);
        done += images.length;
        run.progress('indexing', done >> 1, count);
        await setImmediate();
        run.job.throwIfAborted();
      }
    },
  );
}

/** The pairs that either image shortlists, those with the most votes first. */
async function candidatesOf(run: Reporter, store: Fingerprints, count: number): Promise<Pair[]> {
  const index = await indexOf(run, store, count);
  const inputs = batchesOf(range(count)).map((images) => ({ store, index, images }));
  const byVotes: Pair[][] = [];
  let query = 0;
  for await (const shortlists of run.job.map(shortlistImages, inputs)) {
    for (const candidates of shortlists) {
      for (const { image, votes } of candidates) {
        byVotes[votes] ??= [];
        byVotes[votes].push([query, image]);
      }
      query++;
    }
    run.progress('shortlisting', query, count);
  }
  return byVotes.reverse().flat();
}

export async function groupsIn(run: Reporter, store: Fingerprints): Promise<Group[]> {
  const count = store.offsets.length - 1;
  if (count < 2) return [];
  let done = 0;
  return findGroups(run.job, count, await candidatesOf(run, store, count), async (all) => {
    const comparisons = [];
    const inputs = batchesOf(all).map((pairs) => ({ store, pairs }));
    for await (const batch of run.job.map(comparePairs, inputs)) {
      comparisons.push(...batch);
      done += batch.length;
      run.progress('comparing', done);
    }
    return comparisons;
  });
}

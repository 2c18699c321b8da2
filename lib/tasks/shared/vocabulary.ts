// Visual words for patches of cells, with soft votes.

import type { Affine } from '../../backend/backend.js';
import type { Matrix } from '../../base/matrix.js';
import { learnClusters } from '../../learn/coder.js';
import { scorerOf } from '../../learn/codes.js';
import { meanVariance } from '../../learn/mixture.js';
import type { Job } from '../../runtime/job.js';

const WORDS = 64;

/** Keeps the votes finite if all the patches are alike. */
const MIN_TEMPERATURE = 1e-6;

/**
 * From a patch to its score for each word. Its votes are the softmax of those, at a temperature of
 * `softness` times the mean squared distance of a patch from its word. `patches` is in shared memory.
 */
export async function learnVocabulary(
  job: Job,
  patches: Matrix,
  softness: number,
  seed: number,
  words = WORDS,
): Promise<Affine> {
  const clusters = await learnClusters(job, patches, words, seed);
  const temperature = softness * patches.cols * meanVariance(clusters);
  return scorerOf(clusters.means, Math.max(temperature, MIN_TEMPERATURE));
}

// Chooses the images that the levels learn from, in batch or online.

import { Random, seedFor } from '../../base/random.js';
import type { Training } from '../../images/run.js';
import type { Encoder } from '../levels.js';
import { learnInBatch } from './batch.js';
import { learnOnline, type Source } from './online.js';
import { withReduction } from './reduction.js';

export async function learnEncoder(training: Training, source: Source): Promise<Encoder> {
  const { job, settings } = training;
  if (settings.online) return learnOnline(training, source);
  const random = new Random(seedFor(settings.seed, 'images'));
  const examples = await job.abortable(random.sample(source.list(), settings.sampleImages));
  const { encoder, images } = await learnInBatch(training, examples);
  return withReduction(training, encoder, images);
}

// Chooses the images that the levels learn from, in batch or online.

import { Random, seedFor } from '../../base/random.js';
import type { Run } from '../../images/run.js';
import type { Encoder } from '../levels.js';
import type { EncoderSettings } from '../settings.js';
import { learnInBatch } from './batch.js';
import { learnOnline, type Source } from './online.js';
import { withReduction } from './reduction.js';

export async function learnEncoder(
  run: Run,
  settings: EncoderSettings,
  source: Source,
): Promise<Encoder> {
  if (settings.online) return learnOnline(run, settings, source);
  const random = new Random(seedFor(settings.seed, 'images'));
  const examples = await run.job.abortable(random.sample(source.list(), settings.sampleImages));
  const { encoder, images } = await learnInBatch(run, settings, examples, source.masks);
  return withReduction(run, settings, encoder, images);
}

// The runs that the stored checkpoints come from. Release 0.1.0 wrote both, and they never change.

import { readFileSync } from 'node:fs';
import { scene } from '../support/images.js';
import { SMALL } from '../support/models.js';
import { times } from '../support/numbers.js';
import { png } from '../support/writers.js';
import { fileAt } from './results.js';

/**
 * encode.checkpoint/ has the first shard of `encode list.csv -m model -o x.npy`: its 256 rows of
 * done.png. Its manifest has "." for the working directory.
 */
export const encodeInputs = {
  model: readFileSync(fileAt('search.safetensors')),
  'list.csv': `path,label\n${'done.png,a\n'.repeat(256)}to-do.png,b\n`,
  'done.png': readFileSync(fileAt('picture.png')),
  'to-do.png': readFileSync(fileAt('picture.png')),
};

/** online.checkpoint has seen two batches of these. online.json is the finished model's vector. */
export const onlineSettings = { ...SMALL, words: [6, 4], pca: [6, 3], cutoff: 1e-6, online: true };
export const onlineImages = Object.fromEntries(
  times(112, (seed) => [`in/${seed}.png`, png(scene(seed, 48, 36))]),
);

// A model and a list of several shards for each kind of prediction.

import { readFileSync } from 'node:fs';
import { longList } from './jobs.js';
import { photo, scenes, smallModel } from './models.js';
import { times } from './numbers.js';

const golden = (name) => readFileSync(new URL(`../golden/${name}`, import.meta.url));
const labelled = scenes(8).map((image, index) => ({ image, label: 'ab'[index % 2] }));

/** More than five shards of score maps. */
const PICTURES = 83;
const names = times(PICTURES, (row) => `pictures/${row}.png`);

export const predictorFiles = {
  ...longList(1500, 600),
  classifier: (await smallModel({ task: 'classify' }, labelled)).toBuffer(),
  regions: golden('regions.safetensors'),
  cloud: golden('cloud.safetensors'),
  ...Object.fromEntries(
    names.map((name, row) => [name, row % 3 ? photo(row) : golden('picture.png')]),
  ),
  'pictures/11.png': '',
};

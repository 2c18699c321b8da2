// How the stored models of format 1 were made. It refuses to replace them.

import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { train } from 'hyperfeatures';
import { stripedScenes } from '../support/annotations.js';
import { repaint, scene } from '../support/images.js';
import { scenes } from '../support/models.js';
import { png } from '../support/writers.js';
import { fileAt, resultsOf } from './results.js';

assert.ok(!existsSync(fileAt('results.json')), 'the stored models are never replaced');

const striped = stripedScenes(12);
const annotated = striped.map(({ picture, boxes }) => ({ image: picture, boxes }));
const labelled = scenes(12).map((image, index) => ({ image, label: 'abc'[index % 3] }));

/** Between them they use every stage. Votes are soft, so that rounding cannot flip one. */
const COMMON = { size: '96x72', layers: 4, cutoff: 1e-6, cost: 1, iterations: 3 };
const STACK = { ...COMMON, words: [6, 4], colour: [3], pca: [6, 3] };
const MODELS = {
  encode: [labelled, { ...STACK, outputs: ['fisher', 'vlad'], spatialPyramid: '1x1+1x2' }],
  search: [labelled, { ...STACK, preset: 'search', dimensions: 8 }],
  classify: [labelled, { ...STACK, task: 'classify', topics: [0, 3] }],
  regions: [annotated, { ...STACK, task: 'regions', region: 24, regionStride: 12 }],
  cloud: [
    annotated,
    {
      ...COMMON,
      task: 'cloud',
      layers: 2,
      patchSize: 16,
      architecture: 3,
      radius: 20,
      models: 2,
      configurations: 1,
      classes: ['level'],
    },
  ],
};

const tints = scene(1, 192, 144).data;
const picture = repaint(striped[2].picture, ([grey], x, y) =>
  [0, 1, 2].map((channel) => 0.8 * grey + 0.2 * tints[3 * (192 * y + x) + channel]),
);
writeFileSync(fileAt('picture.png'), png(picture));

const results = {};
for (const [name, [examples, options]] of Object.entries(MODELS)) {
  await (await train(examples, options)).save(fileAt(`${name}.safetensors`));
  results[name] = await resultsOf(name, { backend: 'typescript' });
}
const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(5)) : value);
writeFileSync(fileAt('results.json'), JSON.stringify(results, rounded));

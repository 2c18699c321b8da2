// Small models, and the files that go with them.

import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { train } from 'hyperfeatures';
import { scene } from './images.js';
import { times } from './numbers.js';
import { png } from './writers.js';

/** Spelled out, so that a change of the defaults changes no test. */
export const SMALL = {
  coder: 'gmm',
  words: [12, 7, 5],
  size: '96x72',
  seed: 1,
  layers: 5,
  layersPerOctave: 3,
  stride: 8,
  cellSize: 4,
  epsilon: 0.005,
  rootSift: false,
  neighbourhood: '3x3x3',
  pca: 0,
  coordinates: 0,
  ignoreBlanks: 'none',
  whitening: 0,
  temperature: 8,
  cutoff: 0.01,
  varianceFloor: 0.2,
  squareRoots: true,
  stopWord: true,
  sampleImages: 100,
  sampleRows: 20_000,
  iterations: 3,
  tolerance: 0,
};

export const scenes = (count, firstSeed = 0) => times(count, (index) => scene(firstSeed + index));

export const smallModel = (options, images = scenes(4)) => train(images, { ...SMALL, ...options });

/** The bytes of an image file. */
export const photo = (seed) => png(scene(seed));

/** Makes a folder for the test's length, from { 'relative/path': content }. Returns its join(). */
export function folderOf(t, files = {}) {
  const root = t.testdir();
  const at = (...names) => path.join(root, ...names);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(at(name)), { recursive: true });
    writeFileSync(at(name), content);
  }
  return at;
}

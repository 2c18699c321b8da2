// A saved model of each task keeps its features and its scores, on every backend.

import { readFileSync } from 'node:fs';
import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { near } from '../support/checks.js';
import { anomalyResults } from './anomaly.js';
import { channelResults } from './channels.js';
import { fileAt, resultsOf } from './results.js';
import { segmentResults } from './segment.js';
import { taggedResults } from './tagged.js';

const stored = JSON.parse(readFileSync(fileAt('results.json'), 'utf8'));

for (const [name, wanted] of Object.entries(stored)) {
  for (const backend of ['native', 'typescript']) {
    t.test(`${name} on ${backend}`, async (t) => {
      const found = await resultsOf(name, { backend });
      for (const [part, values] of Object.entries(wanted)) near(t, found[part], values, 1e-3, part);
    });
  }
}

for (const [name, results] of Object.entries({
  channels: channelResults,
  tagged: taggedResults,
  anomaly: anomalyResults,
  segment: segmentResults,
})) {
  for (const backend of ['native', 'typescript']) {
    t.test(`${name} on ${backend}`, async (t) => {
      const found = await results({ backend });
      const wanted = JSON.parse(readFileSync(fileAt(`${name}.json`), 'utf8'));
      for (const [part, values] of Object.entries(wanted)) near(t, found[part], values, 1e-3, part);
    });
  }
}

// Stored features carry this hash, so a change to it would orphan them.
t.test("an encoder's hash is the same in every format version", async (t) => {
  for (const name of ['classify', 'tagged']) {
    const { encoderHash } = await loadModel(fileAt(`${name}.safetensors`));
    t.equal(encoderHash, 'f93d5cd1f5c21a3d423a51cf036f1b3d4fc847ee8754388827e56197a1ace22e', name);
  }
});

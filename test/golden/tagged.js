// The stored model of format version 3: it is multi-label, judges familiarity, and has the encoder
// of classify.safetensors. `node test/golden/tagged.js` made it, and refuses to replace it.

import { loadModel, train } from 'hyperfeatures';
import { draw, tinted } from '../support/images.js';
import { times } from '../support/numbers.js';
import { addIfMain, fileAt } from './results.js';

export async function taggedResults(options) {
  const model = await loadModel(fileAt('tagged.safetensors'), options);
  const pictures = [tinted(100, ['red']), tinted(101, ['red', 'blue']), draw(96, 72, (x) => x & 1)];
  const predictions = await Promise.all(pictures.map((picture) => model.predict(picture)));
  return {
    probabilities: predictions.map(({ probabilities }) => Object.values(probabilities)),
    isFamiliar: predictions.map(({ isFamiliar }) => Number(isFamiliar)),
  };
}

await addIfMain(import.meta.url, 'tagged', taggedResults, () => {
  const examples = times(32, (seed) => {
    const labels = ['red', 'blue'].filter((_, bit) => seed & (1 << bit));
    return { image: tinted(seed, labels), labels };
  });
  return train(examples, { encoder: fileAt('classify.safetensors'), multiLabel: true, cost: 1 });
});

// The stored model of format version 2, which has four channels. `node test/golden/channels.js` made
// it, and refuses to replace it: users' saved models change meaning when these results do.

import { loadModel, train } from 'hyperfeatures';
import { draw } from '../support/images.js';
import { times } from '../support/numbers.js';
import { addIfMain, fileAt } from './results.js';

/** Waves, on another range in each channel. */
const pictureOf = (seed) =>
  draw(
    96,
    72,
    (x, y) =>
      times(4, (channel) => {
        const wave = Math.sin((x * (1 + seed) + y * channel) / 9) * Math.cos((y + x * channel) / 7);
        return 4 ** channel * (40 + 20 * wave);
      }),
    Uint16Array,
  );

export async function channelResults(options) {
  const model = await loadModel(fileAt('channels.safetensors'), options);
  const { scores } = await model.predict(pictureOf(2.5));
  return { vector: [...(await model.encode(pictureOf(2.5)))], scores: Object.values(scores) };
}

await addIfMain(import.meta.url, 'channels', channelResults, () => {
  const examples = times(8, (seed) => ({ image: pictureOf(seed), label: seed < 4 ? 'a' : 'b' }));
  const settings = { layers: 4, words: [4, 3], colour: [3], pca: [4, 3], cutoff: 1e-6, cost: 1 };
  return train(examples, { task: 'classify', iterations: 3, ...settings });
});

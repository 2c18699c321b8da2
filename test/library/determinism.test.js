// What stays the same across threads, backends and a trip through the model's file.

import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { collect, near } from '../support/checks.js';
import { scenes, smallModel } from '../support/models.js';
import { cosine } from '../support/numbers.js';

const training = scenes(8);
const unseen = scenes(5, 100);

const featuresOf = async (model) =>
  (await collect(model.encodeAll(unseen))).map(({ vector }) => vector);

const VARIANTS = {
  vq: { coder: 'vq' },
  'soft-vq': { coder: 'soft-vq', temperature: 2 },
  gmm: { coder: 'gmm' },
  'gmm after PCA': { coder: 'gmm', pca: [20, 6, 0], whitening: 0.5 },
};

for (const [name, variant] of Object.entries(VARIANTS)) {
  t.test(name, async (t) => {
    // The stride gives the sample several blocks of rows, for threads to finish in any order.
    const trainOn = (options) => smallModel({ ...variant, stride: 3, ...options }, training);
    const model = await trainOn({ threads: 1 });
    const features = await featuresOf(model);

    const [other, ...repeats] = await Promise.all([
      trainOn({ threads: 2, seed: 2 }),
      trainOn({ threads: 2 }),
      trainOn({ threads: 7 }),
    ]);
    for (const repeat of repeats) {
      t.ok(repeat.toBuffer().equals(model.toBuffer()), 'the same model, from fits side by side');
      near(t, await featuresOf(repeat), features, 0, 'the same features');
    }
    t.notSame(await other.encode(unseen[0]), features[0], 'another seed gives others');

    const loaded = await loadModel(model.toBuffer());
    near(t, await featuresOf(loaded), features, 0, 'the same features once loaded');

    const fallback = await loadModel(model.toBuffer(), { backend: 'typescript' });
    t.strictSame([model.backend.name, fallback.backend.name], ['native', 'typescript']);
    const cosines = (await featuresOf(fallback)).map((vector, at) => cosine(vector, features[at]));
    const least = Math.min(...cosines);
    t.ok(least >= 0.999, `the backends' features have a cosine of ${least.toFixed(7)}`);
    t.ok(cosine(features[0], features[1]) < 0.99, 'which two different images have not');
  });
}

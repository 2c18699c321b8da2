// What each preset promises, and the trimming that `search` relies on.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { near } from '../support/checks.js';
import { draw, pixelAt, scene, sharpOf } from '../support/images.js';
import { scenes, smallModel } from '../support/models.js';
import { cosine, dot, norm, sum, times } from '../support/numbers.js';

const QUICK = { iterations: 2, sampleRows: 3000 };
const images = times(24, (seed) => scene(seed, 128, 96));
const blank = draw(128, 96, () => 0.5);

const padded = (picture, colour) =>
  draw(
    picture.width + 30,
    picture.height + 24,
    (x, y) => {
      const isInside = x >= 10 && x < picture.width + 10 && y >= 20 && y < picture.height + 20;
      return isInside ? pixelAt(picture, x - 10, y - 20) : colour;
    },
    Uint8Array,
  );

const models = {};
for (const preset of ['default', 'fast', 'accurate', 'search', 'paper']) {
  t.test(`${preset} survives its file, and a blank image`, async (t) => {
    models[preset] = await train(images, { ...QUICK, preset });
    const loaded = await loadModel(models[preset].toBuffer());
    const vector = await loaded.encode(images[0]);
    t.equal(vector.length, loaded.dimensions);
    near(t, vector, await models[preset].encode(images[0]), 0);
    t.ok(norm(await loaded.encode(blank)) > 0.5);
    t.ok(cosine(vector, await loaded.encode(images[1])) < 0.95, 'and tells images apart');
  });
}

t.test('sizes and outputs', async (t) => {
  t.ok(models.default.dimensions <= 600);
  t.ok(models.search.dimensions <= 256);
  t.equal((await train(images, { ...QUICK, words: 200 })).dimensions, 200);
  t.ok(models.fast.inspect().levels.every(({ coder }) => coder === 'vq'));
  t.ok(models.accurate.inspect().levels.every(({ output }) => output === 'fisher'));

  const vector = await models.paper.encode(images[0]);
  const parts = models.paper.inspect().levels.map(({ columns }) => vector.subarray(...columns));
  near(t, parts.map(sum), [1, 1, 1, 1], 1e-5, "the paper's histograms have no square roots");
});

t.test('search finds the original of an edited copy, by a dot product', async (t) => {
  const { search } = models;
  const catalogue = await Promise.all(images.map((image) => search.encode(image)));
  near(t, catalogue.map(norm), Array(24).fill(1), 1e-5, 'unit length');
  const edits = {
    recompressed: (image) => sharpOf(image).jpeg({ quality: 40 }).toBuffer(),
    enlarged: (image) => sharpOf(image).resize(300).png().toBuffer(),
    brightened: (image) => sharpOf(image).linear(1.1).png().toBuffer(),
    padded: (image) => padded(image, [255, 255, 255]),
  };
  for (const [name, edit] of Object.entries(edits)) {
    const found = [];
    for (const image of images.slice(0, 4)) {
      const query = await search.encode(await edit(image));
      const similarities = catalogue.map((vector) => dot(vector, query));
      found.push(similarities.indexOf(Math.max(...similarities)));
    }
    t.strictSame(found, [0, 1, 2, 3], name);
  }
});

t.test('trim', async (t) => {
  const [plain, trimming] = [await smallModel(), await smallModel({ trim: true })];
  const [image] = scenes(1);
  const wanted = await trimming.encode(image);
  near(t, wanted, await plain.encode(image), 0, 'leaves a picture without borders alone');
  for (const colour of [
    [0, 0, 0],
    [250, 40, 200],
  ]) {
    near(t, await trimming.encode(padded(image, colour)), wanted, 1e-6, `takes off ${colour}`);
  }
  near(t, await trimming.encode(blank), await plain.encode(blank), 1e-6, 'keeps a blank image');
});

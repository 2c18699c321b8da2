// A prediction says whether its image is like those that the model learned from.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { draw, repaint, scene } from '../support/images.js';
import { Random, sum, times } from '../support/numbers.js';

const random = new Random(1);
const frame = (shade) => draw(96, 72, () => times(3, shade), Uint8Array);
const dead = [
  ...[0, 128, 255].map((level) => frame(() => level)),
  frame(() => 256 * random.next()),
  frame(() => 10 + 6 * random.next()),
];
const checks = times(6, (index) =>
  draw(
    96,
    72,
    (x, y) => Array(3).fill(((x ^ y) >> (2 + (index % 2))) & 1 ? 200 - index : 40),
    Uint8Array,
  ),
);

const SENSORS = {
  '8-bit colour': (picture) => picture,
  'a narrow range of 16 bits': (picture) =>
    repaint(picture, ([, green]) => 3000 + 4 * green, Uint16Array),
  'five channels': (picture) =>
    repaint(picture, (rgb) => [...rgb, rgb[0] + rgb[1], 9 * rgb[2]], Float32Array),
};

async function familiarAmong(model, images) {
  const predictions = await Promise.all(images.map((image) => model.predict(image)));
  return sum(predictions.map(({ isFamiliar }) => Number(isFamiliar)));
}

const labelled = (images) => images.map((image, index) => ({ image, label: 'ab'[index % 2] }));
const QUICK = { task: 'classify', words: [64], iterations: 3, cost: 1 };

for (const [name, sense] of Object.entries(SENSORS)) {
  t.test(name, async (t) => {
    const trained = await train(labelled(times(60, (seed) => sense(scene(seed)))), QUICK);
    const model = await loadModel(trained.toBuffer());
    const own = await familiarAmong(
      model,
      times(40, (seed) => sense(scene(100 + seed))),
    );
    t.ok(own >= 36, `${own} of 40 new images are familiar`);
    t.equal(await familiarAmong(model, dead.map(sense)), 0, 'no dead frame is');
    t.equal(await familiarAmong(model, checks.map(sense)), 0, 'nor is another kind of picture');
  });
}

t.test('two images are enough to know them again', async (t) => {
  const images = [scene(0), scene(1)];
  const model = await train(labelled(images), QUICK);
  t.equal(await familiarAmong(model, images), 2);
  t.equal(await familiarAmong(model, dead), 0);
});

t.test('an older model does not guess', async (t) => {
  const model = await loadModel(new URL('../golden/classify.safetensors', import.meta.url));
  t.notOk('isFamiliar' in (await model.predict(scene(0))));
});

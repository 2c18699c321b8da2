// The caller's own feature maps, in place of pictures.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { nodesOf } from '../support/histograms.js';
import { draw, scene } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { Random, times } from '../support/numbers.js';

const OWN = { descriptor: 'own', coder: 'vq', words: [2, 6], pca: 0, coordinates: 0 };

/** Both classes have two kinds of vector, in equal numbers. Only their arrangement differs. */
const KINDS = { checked: (x, y) => (x + y) % 2, split: (x, _, width) => Number(x < width / 2) };

function mapsOf(label, seed) {
  const random = new Random(seed);
  const vector = (kind) => [kind, 1 - kind, 0].map((value) => value + 0.05 * random.normal());
  const map = (width, height) => draw(width, height, (x, y) => vector(KINDS[label](x, y, width)));
  return { maps: [map(12, 8), map(6, 4)] };
}

const examplesFrom = (first) =>
  times(16, (index) => {
    const label = index % 2 ? 'checked' : 'split';
    return { label, image: mapsOf(label, first + index) };
  });

const model = await train(examplesFrom(0), { ...OWN, task: 'classify' });
const image = mapsOf('split', 99);

t.test('the maps are level 0', async (t) => {
  const [base] = await model.localFeatures(image);
  const given = image.maps.map(({ data }) => data);
  near(t, base.features, given, 0);
  const nodes = nodesOf(base);
  t.match(nodes[13], { x: 1.5, y: 1.5, side: 1, layer: 0 });
  t.match(nodes.at(-1), { x: 11, y: 7, side: 2, layer: 1 });
  near(t, (await model.encode(image)).subarray(0, 2), [Math.SQRT1_2, Math.SQRT1_2], 1e-6);
});

t.test('the level above sees their arrangement', async (t) => {
  const loaded = await loadModel(model.toBuffer());
  t.equal((await loaded.evaluate(examplesFrom(50))).accuracy, 1);
});

t.test('a single grid will do, with any preset, and online', async (t) => {
  const single = times(70, (seed) => ({ maps: mapsOf('split', seed).maps.slice(0, 1) }));
  for (const options of [{}, { preset: 'accurate' }, { online: true }]) {
    const other = await train(single, { descriptor: 'own', words: [4, 3], ...options });
    const vector = await other.encode(single[0]);
    t.ok(vector.every(Number.isFinite) && vector.some(Boolean), JSON.stringify(options));
  }
});

t.test('bad maps', async (t) => {
  const [good] = image.maps;
  for (const [maps, message] of [
    [[], /1 to 64/],
    [good, /1 to 64/],
    [[null], /each map/],
    [[{ ...good, data: [...good.data] }], /Float32Array/],
    [[{ ...good, width: 11 }], /each map/],
    [[{ ...good, channels: 4 }], /each map/],
    [[good, draw(2, 2, () => [1, 2])], /Map 1 has 2 channels.*takes 3/],
    [[{ ...good, data: good.data.with(7, Number.NaN) }], /NaN.*row 2/],
    [[{ ...good, data: good.data.with(0, 1e30) }], /beyond/],
  ]) {
    await refuses(t, model.encode({ maps }), 'INVALID_DATA', message);
  }
  await refuses(t, model.encode(scene(1)), 'INVALID_DATA', /not pictures/);
  await refuses(t, (await smallModel()).encode(image), 'INVALID_DATA', /own/);
  await refuses(t, train([image], { ...OWN, task: 'regions' }), 'INVALID_OPTION', /descriptor/);
});

t.test('training skips a bad map, and names it', async (t) => {
  const spoiled = mapsOf('split', 1);
  spoiled.maps[0].data[0] = Number.NaN;
  const { skipped } = await train([{ name: 'spoiled', image: spoiled }, ...examplesFrom(0)], OWN);
  t.match(skipped, [{ name: 'spoiled', error: { code: 'INVALID_DATA' } }]);
  const narrow = { maps: [draw(4, 4, () => [1, 2])] };
  await refuses(t, train([image, narrow], OWN), 'INVALID_DATA', /Some maps have . channels/);
});

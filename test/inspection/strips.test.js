// A large image is worked on in strips, and gives what it would as a whole.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { encodeImage } from '../../dist/features/levels.js';
import { stripLayoutOf } from '../../dist/features/strips.js';
import { softmax } from '../../dist/learn/calibration.js';
import { describeRegions, regionStripLayout } from '../../dist/tasks/regions/regions.js';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { collect, near, refuses } from '../support/checks.js';
import { scene, sharpOf } from '../support/images.js';
import { context, definitionOf, prepared } from '../support/internals.js';
import { SMALL, smallModel } from '../support/models.js';
import { dot, rowsOf, times } from '../support/numbers.js';

const SIZE = { width: 701, height: 1153 };
const data = await sharpOf(scene(1, 200, 320))
  .resize(SIZE)
  .raw()
  .toBuffer();
const large = { data, ...SIZE, channels: 3 };

const NATIVE = { size: 'native', stride: 4, colour: [5, 3] };

const squared = (values) => Array.from(values, (value) => value * Math.abs(value));

for (const [name, settings] of Object.entries({
  'three levels of histograms': {},
  'Fisher vectors, in cells and with coordinates': {
    words: [6, 4],
    outputs: 'fisher',
    pca: [8, 4],
    coordinates: 0.5,
    spatialPyramid: '1x1+2x3',
  },
  'wide neighbourhoods, an octave apart': { neighbourhood: '4x5x3', layersPerOctave: 1 },
  topics: { words: [8, 5], topics: [3, 3], ignoreBlanks: 'all' },
})) {
  t.test(name, async (t) => {
    const model = await smallModel({ ...NATIVE, ...settings });
    const { encoder } = definitionOf(model);
    t.ok(stripLayoutOf(encoder, SIZE).height < SIZE.height / 1.5, 'the image has several strips');
    const whole = encodeImage(context, encoder, await prepared(large, encoder));
    near(t, squared(await model.encode(large)), squared(whole.data), 5e-6);
  });
}

const model = await smallModel(NATIVE);
const wanted = await model.encode(large);

t.test('the bytes are the same alone or among others, on any number of threads', async (t) => {
  for (const threads of [1, 3]) {
    const loaded = await loadModel(model.toBuffer(), { threads });
    const streamed = await collect(loaded.encodeAll([scene(1), scene(2), large, scene(3)]));
    const atOnce = await Promise.all(times(3, () => loaded.encode(large)));
    near(t, [streamed[2].vector, ...atOnce], Array(4).fill(wanted), 0, `${threads} threads`);
  }
});

t.test('an aborted image leaves nothing behind for the next', async (t) => {
  const other = { ...large, data: data.map((value) => 255 - value).reverse() };
  const controller = new AbortController();
  const call = model.encode(other, { signal: controller.signal });
  setTimeout(() => controller.abort(), 10);
  await refuses(t, call, 'ABORTED');
  near(t, await model.encode(large), wanted, 0);
});

t.test('region maps have no seams', async (t) => {
  const examples = stripedScenes(8).map(({ picture, boxes }) => ({ image: picture, boxes }));
  const settings = { ...SMALL, ...REGIONS, ...NATIVE, region: 48, regionStride: 20 };
  const regions = await train(examples, settings);
  const definition = definitionOf(regions);
  t.ok(
    regionStripLayout(definition, SIZE).height < SIZE.height / 1.5,
    'the image has several strips',
  );

  const { rows } = describeRegions(context, definition, await prepared(large, definition.encoder));
  const { weights, bias } = definition.classifier.scorer;
  const byClass = times(2, (target) => rowsOf(weights).map((row) => row[target]));
  const probabilities = rowsOf(rows).map((row) => {
    const scores = Float32Array.from(byClass, (own, target) => dot(own, row) + bias[target]);
    return softmax(scores, true);
  });
  const { maps } = await regions.predict(large);
  for (const [target, label] of regions.classes.entries()) {
    const whole = probabilities.map((site) => site[target]);
    near(t, maps[label], whole, 1e-4, label);
  }
});

// Rotation invariance: of the encoder under every preset, and of every task.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { encodeImage } from '../../dist/features/levels.js';
import { iouOf, PALETTE } from '../support/cells.js';
import { holds, near, refuses } from '../support/checks.js';
import { draw, posed, repaint, scene } from '../support/images.js';
import { context, definitionOf, prepared } from '../support/internals.js';
import { scenes, smallModel } from '../support/models.js';
import { cosine, Random, times } from '../support/numbers.js';
import { holdsPoint, SIDE, SPOT, spotted } from '../support/parts.js';

const QUICK = { invariance: 'rotation', sampleRows: 2000, iterations: 2 };

/** Noise leaves no patch without a direction, where rounding would choose its pose. */
function noisy(picture, seed = 0) {
  const random = new Random(seed);
  return repaint(picture, (samples) => samples.map((value) => value + 8 * random.next()));
}

const similarity = async (model, one, other) =>
  cosine(await model.encode(one), await model.encode(other));

t.test('every preset gives a turned or mirrored image the same vector', async (t) => {
  const [images, picture] = [scenes(3), noisy(scene(9, 91, 70))];
  const variants = {
    default: {},
    fast: { preset: 'fast' },
    accurate: { preset: 'accurate' },
    search: { preset: 'search', dimensions: 8 },
    paper: { preset: 'paper', words: [20, 10, 10] },
    'PHOG, with coordinates': { descriptor: 'phog', coordinates: 1, words: [12, 6] },
  };
  for (const [name, options] of Object.entries(variants)) {
    const model = await train(images, { ...QUICK, ...options });
    const found = await Promise.all(
      times(7, (pose) => similarity(model, picture, posed(picture, pose + 1))),
    );
    near(
      t,
      found,
      times(7, () => 1),
      2e-3,
      name,
    );
  }
  const upright = await train(images, { ...QUICK, invariance: 'none' });
  t.ok(
    (await similarity(upright, picture, posed(picture, 5))) < 0.9,
    'and not without the setting',
  );
});

const model = await smallModel({
  invariance: 'rotation',
  colour: [6, 4],
  neighbourhood: '4x4x3',
  size: 'native',
  stride: 5,
  cellSize: 3,
  temperature: 1,
});

const side = fc.integer({ min: 12, max: 60 });
await holds(
  t,
  'at any size, odd or even',
  fc.record({ width: side, height: side, pose: fc.integer({ min: 1, max: 7 }), seed: fc.nat(99) }),
  async ({ width, height, pose, seed }) => {
    const picture = noisy(scene(seed, width, height));
    assert.ok((await similarity(model, picture, posed(picture, pose))) > 0.999);
  },
  20,
);

/** Some waves within a disc, which is turned by an angle. */
function disc(seed, angle, size = 96) {
  const random = new Random(seed);
  const waves = times(3, () => times(3, () => 1.2 * random.next() - 0.6));
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return draw(size, size, (column, row) => {
    const [x, y] = [column - size / 2, row - size / 2];
    const [u, v] = [cos * x + sin * y, cos * y - sin * x];
    const fade = Math.max(0, Math.min(1, (0.45 * size - Math.hypot(x, y)) / 4));
    return waves.reduce(
      (total, [a, b, c]) => total + 0.15 * fade * Math.sin(a * u + b * v + 9 * c),
      0.5,
    );
  });
}

t.test('at angles between the quarter turns', async (t) => {
  const images = times(6, (seed) => disc(seed, 0));
  const options = { ...QUICK, words: 40, stride: 4, coordinates: 0 };
  const leastSimilarity = async (invariance) => {
    const model = await train(images, { ...options, invariance });
    return Math.min(
      ...(await Promise.all(
        images.map((image, seed) => similarity(model, image, disc(seed, 0.3 + seed / 5))),
      )),
    );
  };
  t.ok((await leastSimilarity('rotation')) > 0.9);
  t.ok((await leastSimilarity('none')) < 0.5);
});

t.test('a large image has no seams between its strips', async (t) => {
  const picture = noisy(scene(5, 400, 1400));
  const { encoder } = definitionOf(model);
  const whole = encodeImage(context, encoder, await prepared(picture, encoder));
  near(t, await model.encode(picture), whole.data, 1e-5);
});

t.test('the model file keeps it', async (t) => {
  const loaded = await loadModel(model.toBuffer());
  t.equal(loaded.inspect().settings.invariance, 'rotation');
  t.strictSame(await loaded.encode(scene(1)), await model.encode(scene(1)));
});

t.test('settings that have a direction are refused', async (t) => {
  const trying = (options) => train(scenes(1), { ...QUICK, ...options });
  await refuses(t, trying({ spatialPyramid: '1x3' }), 'INVALID_OPTION', /spatialPyramid.*1x1/);
  await refuses(t, trying({ neighbourhood: '5x3x3' }), 'INVALID_OPTION', /square/);
  await refuses(t, trying({ descriptor: 'own' }), 'INVALID_OPTION', /sift/);
  await refuses(t, trying({ invariance: 'auto' }), 'INVALID_OPTION', /task encode cannot/);
});

/** Noise, with stripes that run down the left half, or down all of it. */
function striped(seed, isAll = false) {
  const random = new Random(seed);
  const shade = (x) =>
    120 + 20 * random.next() + (isAll || x < SIDE / 2 ? 40 * Math.sin(0.8 * x + seed) : 0);
  return draw(SIDE, SIDE, shade, Uint8Array);
}

const ACROSS = 4;

t.test('regions and cloud score an image the same in any pose', async (t) => {
  const boxes = [{ label: 'stripes', xmin: 0, ymin: 0, xmax: SIDE / 2, ymax: SIDE }];
  const examples = times(4, (seed) => ({ image: striped(seed), boxes }));
  const tasks = {
    regions: { words: [8, 4], region: 32, regionStride: 16, cost: 1 },
    cloud: {
      patchSize: 12,
      stride: 6,
      layers: 3,
      models: 4,
      configurations: 2,
      architecture: 4,
      radius: 20,
    },
  };
  for (const [task, options] of Object.entries(tasks)) {
    const model = await train(examples, { task, invariance: 'rotation', ...options });
    const mapOf = async (image) => {
      const { data, rows, cols } = (await model.predict(image)).maps.stripes;
      return { data, width: cols, height: rows, channels: 1 };
    };
    const wanted = posed(await mapOf(striped(9)), 5);
    near(t, (await mapOf(posed(striped(9), 5))).data, wanted.data, 0.01, task);
    t.ok(Math.max(...wanted.data) - Math.min(...wanted.data) > 0.5, 'and the map is not flat');
  }
});

t.test('anomaly accepts a good image that is turned, and still finds a flaw in it', async (t) => {
  const good = times(12, (seed) => striped(seed, true));
  const turned = posed(striped(50, true), ACROSS);
  const upright = await train(good, { task: 'anomaly' });
  t.ok((await upright.predict(turned)).isAnomalous);
  const model = await train(good, { task: 'anomaly', invariance: 'rotation' });
  t.notOk((await model.predict(turned)).isAnomalous);
  const loaded = await loadModel(model.toBuffer());
  t.ok(holdsPoint((await loaded.predict(spotted(turned))).detections[0].box, SPOT));
});

t.test('segment finds stripes in a direction that it never saw', async (t) => {
  const mask = draw(SIDE, SIDE, (x) => Number(x < SIDE / 2), Uint8Array);
  const examples = times(3, (seed) => ({ image: striped(seed), mask }));
  const iouWith = async (invariance) => {
    const model = await train(examples, {
      task: 'segment',
      palette: PALETTE,
      steps: 40,
      invariance,
    });
    const { labelMap } = await (await loadModel(model.toBuffer())).predict(
      posed(striped(9), ACROSS),
    );
    return iouOf(labelMap, posed(mask, ACROSS).data, 1);
  };
  t.ok((await iouWith('rotation')) > 0.9);
  t.ok((await iouWith('none')) < 0.7);
});

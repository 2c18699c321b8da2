// What the task anomaly learns from, and the promise of its threshold.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { readDocument, writeDocument } from '../../dist/formats/document.js';
import { MODEL_FORMAT } from '../../dist/model/schema.js';
import { imagesNeeded, outlierLimit, thresholdFor } from '../../dist/tasks/anomaly/threshold.js';
import { holds, near, refuses } from '../support/checks.js';
import { draw } from '../support/images.js';
import { Random, sum, times } from '../support/numbers.js';
import { spotted, weave } from '../support/parts.js';

const small = (seed) => weave(seed, { width: 48, height: 48 });
const learn = (images, options) => train(images, { task: 'anomaly', ...options });

await holds(
  t,
  'whichever of some images comes last, the others reject it at no more than the rate',
  fc.record({ seed: fc.nat(), rate: fc.constantFrom(0.01, 0.05, 0.3), spare: fc.nat(150) }),
  ({ seed, rate, spare }) => {
    const random = new Random(seed);
    const scores = times(imagesNeeded(rate) + 1 + spare, () => Math.exp(random.normal()));
    const rejected = scores.filter(
      (score, at) => score > thresholdFor(scores.toSpliced(at, 1), scores.length - 1, rate),
    );
    assert.equal(rejected.length, Math.floor(rate * scores.length + 1e-9));
  },
  20,
);

t.test(
  'with few images the estimate is near the rate, and few clean sets have outliers',
  async (t) => {
    const random = new Random(1);
    const gumbel = () => Math.exp(-0.2 * Math.log(-Math.log(random.next())));
    const shareAbove = (score) => 1 - Math.exp(-(score ** -5));
    const rate = sum(times(300, () => shareAbove(thresholdFor(times(30, gumbel), 30, 0.01)))) / 300;
    t.ok(rate > 0.003 && rate < 0.025, `${rate}`);
    const sets = times(200, () => times(200, gumbel));
    t.ok(sets.filter((scores) => Math.max(...scores) > outlierLimit(scores)).length < 60);
  },
);

t.test('new good images are rejected at about the rate that was asked for', async (t) => {
  const model = await learn(times(100, small), { falseRejectRate: 0.2 });
  t.notMatch(model.warnings.join(), /too few/);
  near(t, model.heldOut.falseRejectRate, 0.2, 0.02);
  const { falseRejectRate, imageAuroc } = await model.evaluate(
    times(200, (seed) => ({ image: small(1000 + seed), label: 'good' })),
  );
  t.ok(falseRejectRate > 0.05 && falseRejectRate < 0.3, `${falseRejectRate}`);
  t.equal(imageAuroc, null);
});

t.test('bad images among the good are named, and not learned', async (t) => {
  const flawed = (seed) => spotted(small(seed), { x: 20, y: 24, radius: 5 });
  const examples = times(40, (seed) => ({
    image: seed < 2 ? flawed(seed) : small(seed),
    name: `${seed}.png`,
  }));
  const model = await learn(examples);
  t.strictSame(model.heldOut.outliers.toSorted(), ['0.png', '1.png']);
  t.match(model.warnings.join('\n'), /left out 2 images unlike the others.*[01]\.png/);
  t.match(model.warnings.join('\n'), /takes 99 good images, and 38 can promise only 2.56%/);
  t.ok((await model.predict(flawed(99))).isAnomalous);
});

t.test('glaring defects are outliers even if they are a third of the images', async (t) => {
  const random = new Random(2);
  const scores = times(30, (at) => (at < 10 ? 50 : 1) * Math.exp(0.1 * random.normal()));
  const limit = outlierLimit(scores);
  t.strictSame(
    scores.filter((score) => score > limit),
    scores.slice(0, 10),
  );
});

t.test('a label that was named as normal is normal in an evaluation too', async (t) => {
  const examples = times(12, (seed) => ({
    image: seed % 2 ? spotted(small(seed), { x: 20, y: 24, radius: 5 }) : small(seed),
    label: seed % 2 ? 'NG' : 'OK',
  }));
  const model = await loadModel((await learn(examples, { classes: ['OK'] })).toBuffer());
  t.match(await model.evaluate(examples), { imageAuroc: 1, escapeRate: 0 });
  t.match(
    (await learn(examples.map((one) => ({ ...one, label: `day ${one.label}` })))).warnings.join(),
    /are all taken for good/,
  );
});

t.test('groups and copies count once', async (t) => {
  const grouped = await learn(
    times(24, (seed) => ({ image: small(seed), group: `${seed >> 2}` })),
    { falseRejectRate: 0.1 },
  );
  t.match(grouped.warnings.join(), /takes 9 groups, and 6 can/);
  await refuses(t, learn(times(30, (seed) => small(seed % 3))), 'NO_IMAGES', /at least 4 .* has 3/);
});

t.test('labels choose the good images', async (t) => {
  const labelled = (...labels) =>
    times(12, (seed) => ({ image: small(seed), label: labels[seed % 2] }));
  const seen = async (...all) => {
    const { heldOut } = await learn(...all);
    return heldOut.images + heldOut.outliers.length;
  };
  t.equal(await seen(labelled('Good', 'crack')), 6);
  t.equal(await seen(labelled('monday', 'tuesday')), 12);
  t.equal(await seen(labelled('OK', 'NG'), { classes: ['OK'] }), 6);
  await refuses(t, learn(labelled('OK', 'NG')), 'INVALID_LABELS', /OK, NG, and none is good/);
  await refuses(t, learn([]), 'NO_IMAGES');
  await refuses(t, learn(labelled(), { falseRejectRate: 5 }), 'INVALID_OPTION', /falseRejectRate/);
});

t.test('blank images and an unreadable one still give a model', async (t) => {
  const blank = (value) => draw(32, 32, () => value, Uint8Array);
  const model = await learn([Buffer.from('no image'), ...times(6, (value) => blank(100 + value))]);
  t.equal(model.skipped.length, 1);
  t.match(await model.predict(blank(90)), { isAnomalous: false });
  t.match(await model.predict(spotted(blank(90), { x: 16, y: 16, radius: 4 })), {
    isAnomalous: true,
  });
});

t.test(
  'a model is the same on any threads, and scores alike when loaded on either backend',
  async (t) => {
    const [one, two] = await Promise.all(
      [1, 2].map((threads) => learn(times(8, small), { threads })),
    );
    t.equal(one.hash, two.hash);
    const { score, maps } = await one.predict(small(50));
    for (const backend of ['native', 'typescript']) {
      const found = await (await loadModel(one.toBuffer(), { backend })).predict(small(50));
      near(t, [found.score, found.maps.anomaly.data], [score, maps.anomaly.data], 5e-3, backend);
    }

    const spoilers = {
      plane: (detector) => Object.assign(detector, { plane: 1 }),
      level: (detector) => Object.assign(detector, { level: 1 }),
      stream: (detector) =>
        Object.assign(detector, { stream: detector.stream === 'colour' ? 'shape' : 'colour' }),
    };
    for (const spoil of Object.values(spoilers)) {
      const { tree } = readDocument(MODEL_FORMAT, one.toBuffer(), 'the model');
      spoil(tree.detectors[0]);
      const unchecked = { ...MODEL_FORMAT, schema: { parse: (value) => value } };
      await refuses(t, loadModel(writeDocument(unchecked, tree)), 'MODEL_CORRUPT');
    }
  },
);

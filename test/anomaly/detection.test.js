// What the task anomaly finds, and what it lets pass.

import { train } from 'hyperfeatures';
import t from 'tap';
import { writeTrays } from '../../examples/trays.ts';
import { near } from '../support/checks.js';
import { draw, repaint } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { Random, times } from '../support/numbers.js';
import { holdsPoint, key, SIDE, SPOT, spotted, weave } from '../support/parts.js';

const learn = (images) => train(images, { task: 'anomaly' });
const model = await learn(times(24, weave));

t.test('a spot is rejected and located, and a good map is quiet', async (t) => {
  const [good, bad] = await Promise.all(
    [weave(100), spotted(weave(100))].map((one) => model.predict(one)),
  );
  t.match(good, { isAnomalous: false, threshold: 1, width: SIDE, height: SIDE });
  t.strictSame(good.detections, []);
  t.ok(Math.max(...good.maps.anomaly.data) <= good.score && good.score < 1);
  t.match(bad, { isAnomalous: true, detections: { length: 1, 0: { label: 'anomaly' } } });
  const [{ box, score }] = bad.detections;
  t.ok(holdsPoint(box, SPOT) && box.xmax - box.xmin < SIDE / 2);
  t.equal(score, Math.max(...bad.maps.anomaly.data), 'scores and maps have one scale');
  t.match(await model.predict(spotted(weave(100)), { threshold: bad.score }), {
    isAnomalous: false,
    detections: { length: 0 },
  });
  t.equal(model.inspect().alignment, 'none');
});

t.test('a strong flaw hides no speck beside it', async (t) => {
  const speck = { x: 21, y: 61, radius: 1.5 };
  const { maps, detections } = await model.predict(spotted(spotted(weave(100)), speck, 0.5));
  const { data, cols, stepX, stepY } = maps.anomaly;
  const value = data[Math.floor(speck.y / stepY) * cols + Math.floor(speck.x / stepX)];
  t.ok(holdsPoint(detections[0].box, SPOT));
  t.ok(data.filter((other) => other >= value).length < 0.12 * data.length);
});

t.test('the exposure does not matter, and a dead frame is rejected', async (t) => {
  const scoreAt = async (gain) =>
    (await model.predict(repaint(weave(101), ([value]) => (gain * value) / 255, Float32Array)))
      .score;
  near(t, await scoreAt(0.3), await scoreAt(1), 1e-3);
  for (const value of [0, 128, 255]) {
    const { score, isAnomalous } = await model.predict(draw(SIDE, SIDE, () => value, Uint8Array));
    t.ok(isAnomalous && Number.isFinite(score), `all ${value}`);
  }
});

t.test('an image of another size is read at full resolution', async (t) => {
  const spot = { x: 700, y: 420, radius: 6 };
  const images = [
    spotted(weave(7, { width: 900, height: 500 }), spot),
    weave(8, { width: 16, height: 16 }),
    weave(9, { width: 15 }),
  ];
  const [large, least, thin] = await Array.fromAsync(model.predictAll(images));
  t.ok(holdsPoint(large.prediction.detections[0].box, spot));
  t.match(large.warning, /900x500.*96x96/);
  t.ok(Number.isFinite(least.prediction.score));
  t.equal(thin.error.code, 'IMAGE_TOO_SMALL');
});

t.test(
  'parts at any angle are turned upright, and the flaw is located in the original',
  async (t) => {
    const keys = await learn(times(30, (seed) => key(seed).image));
    t.equal(keys.inspect().alignment, 'shift and turn');
    for (const seed of [100, 101, 102, 103]) {
      const { image, chip } = key(seed, { isChipped: true });
      const [bad, good] = await Promise.all(
        [image, key(seed).image].map((one) => keys.predict(one)),
      );
      t.ok(holdsPoint(bad.detections[0].box, chip) && bad.score > 2 * good.score, `key ${seed}`);
    }
    t.ok((await keys.predict(draw(160, 160, () => 200, Uint8Array))).isAnomalous, 'no part at all');
  },
);

t.test('a flaw in one of many channels, whatever their units', async (t) => {
  const spectrum = (seed, gain = 1) => {
    const random = new Random(seed);
    const sample = (channel, x, y) =>
      100 *
      1.5 ** channel *
      (1 + 0.03 * random.normal()) *
      (channel === 1 && Math.hypot(x - 40, y - 20) < 6 ? gain : 1);
    return draw(64, 64, (x, y) => times(12, (channel) => sample(channel, x, y)), Uint16Array);
  };
  const spectra = await learn(times(12, (seed) => spectrum(seed)));
  t.equal(spectra.inspect().channels, 12);
  t.ok(holdsPoint((await spectra.predict(spectrum(50, 0.7))).detections[0].box, { x: 40, y: 20 }));
  t.notOk((await spectra.predict(spectrum(50))).isAnomalous);
  await t.rejects(spectra.predict(weave(0)), { code: 'IMAGE_MISMATCH' });
});

t.test('only the higher levels see that a loose part is missing or added', async (t) => {
  const at = folderOf(t);
  await writeTrays(at(), { train: 40, test: 8 }, { isLoose: true });
  const trays = await learn(at('train'));
  const { imageAuroc, byLevels } = await trays.evaluate(at('test'));
  t.ok(
    imageAuroc > 0.85 && 1 - byLevels[0].meanMissRate < 0.75,
    `${imageAuroc} against ${1 - byLevels[0].meanMissRate}`,
  );
});

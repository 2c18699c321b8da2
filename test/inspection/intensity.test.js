// A model remembers the range of its camera's samples.

import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { near } from '../support/checks.js';
import { lumaOf, repaint, scene } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { cosine, times } from '../support/numbers.js';
import { tiff } from '../support/writers.js';

const SETTINGS = { words: [8], colour: [4], epsilon: 0.01 };
const greys = times(6, (seed) => lumaOf(scene(seed)));

const exposed = (grey, gain, black = 0) =>
  repaint(grey, ([value]) => Math.round(black + gain * value), Uint16Array);

const trainedAt = (...exposure) =>
  smallModel(
    SETTINGS,
    greys.map((grey) => exposed(grey, ...exposure)),
  );

const descriptorsOf = async (model, image) => (await model.localFeatures(image))[0].features;
const brightnessOf = async (model, image) => (await model.localFeatures(image))[1].features.data[0];

t.test('12 bits in 16 are as bright as 16', async (t) => {
  const [twelve, sixteen] = [await trainedAt(4095), await trainedAt(65_535)];
  t.match(twelve.inspect().intensity, { depth: 'uint16', white: 4095 });
  t.match(sixteen.inspect().intensity, { depth: 'uint16', white: 65_535 });
  const found = await descriptorsOf(twelve, exposed(greys[0], 4095));
  near(t, found, await descriptorsOf(sixteen, exposed(greys[0], 65_535)), 5e-3);
  t.equal((await smallModel(SETTINGS)).inspect().intensity, undefined, '8 bits need no record');
});

t.test('a dark picture from a 16-bit camera stays dark', async (t) => {
  const model = await loadModel((await trainedAt(65_535)).toBuffer());
  const bright = await brightnessOf(model, exposed(greys[0], 64_000));
  near(t, await brightnessOf(model, exposed(greys[0], 4000)), bright / 16, 1e-4);
});

t.test('a dark picture among the training images does not change the range', async (t) => {
  const images = greys.map((grey, index) => exposed(grey, index === 0 ? 4000 : 65_535));
  t.match((await smallModel(SETTINGS, images)).inspect().intensity, { white: 65_535 });
});

t.test("a camera that uses a sliver of its range keeps its pictures' texture", async (t) => {
  const [faint, full] = [await trainedAt(1500, 30_000), await trainedAt(65_535)];
  const { low, high } = faint.inspect().intensity;
  t.ok(low > 30_000 && low < 30_500 && high > 31_000 && high < 31_500, `${low} to ${high}`);
  const found = await descriptorsOf(faint, exposed(greys[0], 1500, 30_000));
  const wanted = await descriptorsOf(full, exposed(greys[0], 65_535));
  t.ok(cosine(found.data, wanted.data) > 0.999);
  near(t, found, wanted, 0.03);
});

t.test('hot pixels do not change what white is', async (t) => {
  const withHot = (image, count) => {
    const data = image.data.slice();
    for (let hot = 1; hot <= count; hot++) data[data.length - hot] = 65_535;
    return { ...image, data };
  };
  const large = exposed(lumaOf(scene(0, 160, 120)), 4095);
  for (const [model, count] of [
    [await smallModel(SETTINGS), 1],
    [await trainedAt(4095), 100],
  ]) {
    near(
      t,
      await brightnessOf(model, withHot(large, count)),
      await brightnessOf(model, large),
      1e-6,
    );
  }
  const model = await trainedAt(4095);
  const sixteen = exposed(lumaOf(scene(0, 160, 120)), 65_535);
  near(
    t,
    await brightnessOf(model, sixteen),
    await brightnessOf(model, large),
    1e-3,
    'a 16-bit frame does',
  );
});

t.test('a signed TIFF keeps its negative samples', async (t) => {
  const model = await smallModel(SETTINGS);
  const signed = repaint(greys[0], ([value]) => Math.round(4000 * value - 3000), Int16Array);
  const floats = { ...signed, data: Float32Array.from(signed.data) };
  near(t, await model.encode(tiff(signed)), await model.encode(floats), 1e-6);
});

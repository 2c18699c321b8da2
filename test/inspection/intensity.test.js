// A model remembers the range of its camera's samples.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { stripedScenes } from '../support/annotations.js';
import { collect, near } from '../support/checks.js';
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

const withGlint = (image) => repaint(image, ([value], x) => (x < 10 ? 65_535 : value));

t.test('a glint changes neither the calibration nor the rest of its frame', async (t) => {
  const images = greys.map((grey) => exposed(grey, 4095));
  const model = await smallModel(SETTINGS, [withGlint(images[0]), ...images]);
  t.strictSame(model.inspect().intensity, (await trainedAt(4095)).inspect().intensity);
  const lastOf = async (image) => (await model.localFeatures(image))[1].features.data[12 * 10];
  near(t, await lastOf(withGlint(images[1])), await lastOf(images[1]), 1e-6);
});

t.test("a 12-bit camera's dark frames do not make its bright ones another camera's", async (t) => {
  const images = greys.map((grey, index) => exposed(grey, index < 4 ? 900 : 4095));
  t.match((await smallModel(SETTINGS, images)).inspect().intensity, { white: 4095 });
});

t.test('an 8-bit model reads copies of 8 to 16 bits, and floats', async (t) => {
  const model = await smallModel(SETTINGS);
  const wanted = await model.encode(scene(7));
  for (const white of [255, 1023, 4095, 16_383, 65_535]) {
    for (const Samples of [Uint16Array, Float32Array]) {
      const copy = repaint(
        scene(7),
        (pixel) => pixel.map((value) => Math.round((value * white) / 255)),
        Samples,
      );
      const [{ vector, warning }] = await collect(model.encodeAll([tiff(copy)]));
      near(t, vector, wanted, 5e-3, `${Samples.name} up to ${white}`);
      t.equal(warning, undefined);
    }
  }
});

t.test('floats in very small or very large units are not blank', async (t) => {
  const wanted = await descriptorsOf(await trainedAt(65_535), exposed(greys[0], 65_535));
  for (const unit of [1e-9, 1e9]) {
    const images = greys.map((grey) => repaint(grey, ([value]) => unit * value));
    near(
      t,
      await descriptorsOf(await smallModel(SETTINGS, images), images[0]),
      wanted,
      5e-3,
      `${unit}`,
    );
  }
});

t.test('a cloud model is calibrated too', async (t) => {
  const scoresAt = async (gain, black) => {
    const examples = stripedScenes(6).map(({ picture, boxes }) => ({
      image: repaint(picture, ([grey]) => black + gain * grey, Uint16Array),
      boxes,
    }));
    const settings = {
      size: '96x72',
      layers: 2,
      patchSize: 16,
      architecture: 1,
      radius: 20,
      models: 4,
    };
    const model = await train(examples, { task: 'cloud', classes: ['level'], ...settings });
    t.match(model.inspect().intensity, { white: 65_535 });
    return (await model.predict(examples[0].image)).maps.level;
  };
  near(t, await scoresAt(8, 30_000), await scoresAt(256, 0), 0.02);
});

t.test('images that lie far outside what the model has seen are named', async (t) => {
  const warningOf = async (model, image) => (await collect(model.encodeAll([image])))[0].warning;
  const [sixteen, faint, ordinary] = [
    await trainedAt(65_535),
    await trainedAt(1500, 30_000),
    await smallModel(SETTINGS),
  ];
  const grey = lumaOf(scene(9));
  t.equal(await warningOf(sixteen, exposed(grey, 30_000)), undefined);
  t.equal(await warningOf(faint, exposed(grey, 1700, 30_100)), undefined);
  t.match(await warningOf(sixteen, exposed(grey, 255)), /run from \d+ to \d+, which is far from/);
  t.match(await warningOf(faint, exposed(grey, 1500, 40_000)), /far from the 30\d+ to 31\d+/);
  t.match(
    await warningOf(await trainedAt(4095), exposed(grey, 65_535)),
    /white at 65535 and not 4095/,
  );
  const unmarked = repaint(grey, ([value], x) => (x < 30 ? -9999 : value));
  t.match(await warningOf(await smallModel(SETTINGS, greys), unmarked), /from -9999 to/);
  t.match(await warningOf(ordinary, exposed(grey, 100, 30_000)), /far from/, 'what would be blank');

  const odd = { image: exposed(grey, 1500, 5000), name: 'odd' };
  const many = [...greys, ...greys].map((one) => exposed(one, 4095));
  t.match((await smallModel(SETTINGS, [...many, odd])).warnings, [/^odd: Its samples run from/]);
});

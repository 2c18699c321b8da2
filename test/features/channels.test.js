// Models of more channels than a colour picture has.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { stripedScenes } from '../support/annotations.js';
import { collect, near, refuses } from '../support/checks.js';
import { draw, lumaOf, pixelAt, repaint, scene } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { cosine, Random, times } from '../support/numbers.js';
import { png, tiff } from '../support/writers.js';

const SETTINGS = { words: [8], colour: [4], epsilon: 0.01 };
const greys = times(12, (seed) => lumaOf(scene(seed)));

/** Channel c is another scene, times gains[c]. */
const stacked = (first, gains, Samples = Float32Array) =>
  draw(
    96,
    72,
    (x, y) => gains.map((gain, channel) => gain * pixelAt(greys[first + channel], x, y)[0]),
    Samples,
  );

const fives = times(4, (first) => stacked(first, Array(5).fill(4000), Uint16Array));
const model = await loadModel((await smallModel(SETTINGS, fives)).toBuffer());

const partOf = (some, vector, channel) =>
  some
    .inspect()
    .levels.filter((level) => level.channel === channel)
    .flatMap(({ columns }) => [...vector.subarray(...columns)]);

t.test('a model remembers its channels, and each has its own part of the vector', async (t) => {
  t.equal(model.inspect().channels, 5);
  t.equal(model.dimensions, 5 * (8 + 4) + 4);
  const other = repaint(fives[0], (pixel, x, y) => pixel.with(4, pixelAt(fives[3], x, y)[4]));
  const [before, after] = [await model.encode(fives[0]), await model.encode(other)];
  for (const channel of [1, 2, 3, 4])
    near(t, partOf(model, after, channel), partOf(model, before, channel), 0);
  t.ok(cosine(partOf(model, after, 5), partOf(model, before, 5)) < 0.99, 'the fifth has changed');
  near(
    t,
    await model.encode(tiff(fives[0], { isPlanar: true })),
    before,
    0,
    'a file is as its pixels',
  );
  const fallback = await loadModel(model.toBuffer(), { backend: 'typescript' });
  near(t, await fallback.encode(fives[0]), before, 1e-4, 'on either backend');
});

t.test('each channel is on its own range', async (t) => {
  const [even, uneven] = [
    [1, 1, 1, 1, 1],
    [1, 4096, 2 ** -12, 2 ** 30, 64],
  ];
  const vectors = [];
  for (const gains of [even, uneven]) {
    const own = await smallModel(
      SETTINGS,
      times(4, (first) => stacked(first, gains)),
    );
    t.strictSame(own.warnings, []);
    vectors.push(await own.encode(stacked(6, gains)));
  }
  near(t, cosine(...vectors), 1, 1e-3);
});

t.test('a copy with fewer bits is the same image', async (t) => {
  const bytes = repaint(
    fives[0],
    (pixel) => pixel.map((value) => Math.round((value * 255) / 4095)),
    Uint8Array,
  );
  near(t, cosine(await model.encode(bytes), await model.encode(fives[0])), 1, 2e-3);
});

t.test('other channels than the model has are a coded error for that image', async (t) => {
  const colourModel = await smallModel(SETTINGS);
  const [two, three, six] = [2, 3, 6].map((count) =>
    tiff(stacked(0, Array(count).fill(1)), { isRgb: false }),
  );
  for (const file of [two, three, six, fives[0]]) {
    await refuses(t, colourModel.encode(file), 'IMAGE_MISMATCH', /has \d channels.*grey or RGB/);
  }
  for (const file of [two, six, png(scene(1)), greys[0]]) {
    await refuses(t, model.encode(file), 'IMAGE_MISMATCH', /reads 5 channels/);
  }
  const mixed = await smallModel(SETTINGS, [scene(1), ...fives]);
  t.match(mixed.skipped, [{ error: { code: 'IMAGE_MISMATCH' } }]);
  t.equal(mixed.inspect().channels, 5, 'training goes by the commonest');
});

t.test('RGB and infrared', async (t) => {
  const files = times(3, (seed) =>
    tiff(
      repaint(scene(seed), (pixel, x) => [...pixel, x]),
      { isRgb: true },
    ),
  );
  t.equal((await smallModel(SETTINGS, files)).inspect().channels, 4, 'training takes all four');
  const colourModel = await smallModel(SETTINGS);
  near(
    t,
    await colourModel.encode(files[0]),
    await colourModel.encode(scene(0)),
    0,
    'a colour model takes three',
  );
});

t.test("the last of two or four channels in a caller's pixels", async (t) => {
  const channelsOf = async (Samples, alpha) => {
    const images = times(3, (first) => ({ ...stacked(first, Array(4).fill(255), Samples), alpha }));
    return (await smallModel(SETTINGS, images)).inspect().channels;
  };
  t.equal(await channelsOf(Uint8Array), undefined, 'is alpha in 8 bits');
  t.equal(await channelsOf(Uint8Array, false), 4, 'unless they say otherwise');
  t.equal(await channelsOf(Uint16Array), 4, 'is data in 16');
  t.equal(await channelsOf(Uint16Array, true), undefined, 'unless they say otherwise');
});

t.test('transparent pixels among data channels are missing ones', async (t) => {
  const hiding = (hidden) =>
    tiff(
      repaint(fives[0], (pixel, x) => (x < 9 ? [...Array(5).fill(hidden), 0] : [...pixel, 255])),
      { extras: [0, 0, 0, 0, 2] },
    );
  near(t, await model.encode(hiding(65535)), await model.encode(hiding(0)), 0);
});

t.test('regions, clouds and online training find what only the last channel shows', async (t) => {
  const examples = stripedScenes(12).map(({ picture, boxes }, index) => {
    const noise = lumaOf(scene(index, picture.width, picture.height));
    const image = repaint(
      picture,
      ([grey], x, y) => [1e3 * pixelAt(noise, x, y)[0], grey],
      Float32Array,
    );
    return { image, boxes };
  });
  const common = { size: '96x72', layers: 3, iterations: 3, classes: ['level'] };
  for (const options of [
    { task: 'regions', words: [12], region: 24, regionStride: 12, cost: 1 },
    { task: 'regions', words: [12], region: 24, regionStride: 12, cost: 1, online: true },
    { task: 'cloud', patchSize: 16, architecture: 3, radius: 20, models: 8 },
  ]) {
    const trained = await train(examples.slice(0, 9), { ...common, ...options });
    const { meanMissRate } = await (await loadModel(trained.toBuffer())).evaluate(
      examples.slice(9),
    );
    t.ok(meanMissRate < 0.1, `${options.task} misses ${meanMissRate}`);
    const [{ prediction }] = await collect(trained.predictAll([examples[0].image]));
    t.match((await trained.overlay(examples[0].image, prediction)).toString('latin1', 1, 4), 'PNG');
  }
});

t.test('five channels of noise cost a classifier little', async (t) => {
  const random = new Random(1);
  const noise = () => random.next() + random.next() - 1;
  function waves(period) {
    const [angle, phase] = [Math.PI * random.next(), 7 * random.next()];
    const along = (x, y) => (x * Math.cos(angle) + y * Math.sin(angle)) / period;
    return (x, y) => 0.5 + 0.1 * Math.sin(2 * Math.PI * along(x, y) + phase) + 0.2 * noise();
  }
  const examplesOf = (count) =>
    times(count, (index) => {
      const channels = times(6, (channel) =>
        waves(6 + 3 * (channel === 4 ? index % 3 : 3 * random.next()) + noise()),
      );
      return {
        label: `${index % 3}`,
        image: draw(48, 48, (x, y) => channels.map((at) => at(x, y))),
      };
    });
  const alone = (examples) =>
    examples.map(({ label, image }) => ({ label, image: repaint(image, (pixel) => pixel[4]) }));
  const [training, test] = [examplesOf(45), examplesOf(150)];
  const accuracyOf = async (form) => {
    const trained = await train(form(training), { task: 'classify', words: [48], colour: [8] });
    return (await trained.evaluate(form(test))).accuracy;
  };
  const [one, six] = [await accuracyOf(alone), await accuracyOf((examples) => examples)];
  t.ok(one > 0.7 && six > one - 0.05, `${six} with all six, and ${one} with the fifth alone`);
});

t.test("one image's undeclared marker sets no range, and is named", async (t) => {
  const clean = times(8, (first) => stacked(first, [9000, 1]));
  const marked = repaint(clean[0], (pixel, x, y) => (x < 20 && y < 20 ? [pixel[0], -9999] : pixel));
  const trained = await smallModel(SETTINGS, [{ image: marked, name: 'odd' }, ...clean]);
  t.ok(trained.inspect().intensity.channels[1].low > 0);
  t.match(trained.warnings, [/^odd: .*channel 2 run from -9999/]);
  const bordered = repaint(fives[0], (pixel, x) => (x < 30 ? pixel.fill(0) : pixel));
  t.match(
    (await collect(model.encodeAll([bordered])))[0].warning,
    /run from 0 to/,
    'so is a black border',
  );
});

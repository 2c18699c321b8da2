// A TIFF of any layout gives its picture, or a coded refusal.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import sharp from 'sharp';
import t from 'tap';
import { openImage } from '../../dist/images/decode.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { holds, near, refuses } from '../support/checks.js';
import { greyOf } from '../support/decoding.js';
import { draw, lumaOf, pixelAt, repaint, scene, sharpOf } from '../support/images.js';
import { folderOf, smallModel } from '../support/models.js';
import { cosine, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { COMPRESSIONS, SAMPLE_TYPES, tiff } from '../support/tiff.js';

const SETTINGS = { words: [8], colour: [4] };
const rasterOf = async (file) => (await openImage(file, DEFAULT_LIMITS)).read();

/** Sides that no tile or byte divides. One pixel is white, as 8 bits would have it. */
function pictureOf(channels, seed = 1) {
  const scenes = [scene(seed, 43, 35), scene(seed + 50, 43, 35)];
  const shade = (x, y) => scenes.flatMap((one) => pixelAt(one, x, y)).slice(0, channels);
  const picture = draw(43, 35, shade, Uint8Array);
  picture.data.fill(255, 0, channels);
  return picture;
}

/** The picture with white at the type's largest value, or at 1 in floats. 64 bits are not filled. */
function storedAs(type, picture) {
  const [bits, format] = SAMPLE_TYPES[type];
  const white = format > 2 ? 1 : bits === 64 ? 65535 : 2 ** (bits - format + 1) - 1;
  return repaint(picture, (pixel) => pixel.map((value) => (value * white) / 255), Float64Array);
}

t.test('every combination', async (t) => {
  const KINDS = [
    { channels: 1 },
    { channels: 1, extras: [2] },
    { channels: 3 },
    { channels: 3, extras: [2] },
    { channels: 3, extras: [0] },
    { channels: 3, extras: [0, 2, 0] },
    ...[2, 3, 4, 6].map((channels) => ({ channels, isData: true })),
  ];
  const colourModel = await smallModel(SETTINGS);
  for (const kind of KINDS) {
    const { channels, isData, extras = [] } = kind;
    const pictures = times(3, (seed) => ({
      ...pictureOf(channels, seed + 1),
      ...(isData && { alpha: false }),
    }));
    const model = isData
      ? await smallModel(
          SETTINGS,
          pictures.map((one) => tiff(one, { isRgb: false })),
        )
      : colourModel;
    const picture = repaint(pictures[0], (pixel, x) => [
      ...pixel,
      ...extras.map((extra) => (extra ? 255 : x)),
    ]);
    Object.assign(kind, { model, picture, wanted: await model.encode(pictures[0]) });
  }

  const STORAGES = [{}, { rowsPerStrip: 4 }, { tile: 16 }].flatMap((blocks) =>
    [false, true].flatMap((isPlanar) =>
      [false, true].map((isBigEndian) => ({ ...blocks, isPlanar, isBigEndian })),
    ),
  );
  const types = Object.keys(SAMPLE_TYPES).filter((type) => SAMPLE_TYPES[type][0] >= 8);
  const lists = [types, KINDS, STORAGES, Object.keys(COMPRESSIONS)];

  async function check([type, kind, storage, compression], { isPredicted, isBig }) {
    const [bits, format] = SAMPLE_TYPES[type];
    const canPredict = ['lzw', 'deflate', 'zstd'].includes(compression) && bits % 8 === 0;
    const predictor = isPredicted && canPredict ? (format === 3 ? 3 : 2) : 1;
    const isRgb = kind.channels === 3 && !kind.isData;
    const layout = { ...storage, type, compression, predictor, isBig, isRgb, extras: kind.extras };
    const encoding = kind.model.encode(tiff(storedAs(type, kind.picture), layout));
    if (type === 'complex' || compression === 'jpeg2000' || (bits === 64 && predictor === 2)) {
      return assert.rejects(encoding, { code: 'IMAGE_UNSUPPORTED' });
    }
    const similarity = cosine(await encoding, kind.wanted);
    assert.ok(
      similarity > (type === 'int8' ? 0.99 : 0.999),
      `${similarity}: ${JSON.stringify(layout)}`,
    );
  }

  // There are 10,800 combinations. FUZZ_RUNS=10800 takes every one.
  const total = lists.reduce((product, list) => product * list.length, 1);
  const combination = (index) =>
    lists.map((list, at) => {
      const step = lists.slice(0, at).reduce((product, { length }) => product * length, 1);
      return list[Math.floor(index / step) % list.length];
    });
  let turn = 0;
  await holds(
    t,
    'gives the plain features, unless it is of a kind that is refused',
    fc.record({ isPredicted: fc.boolean(), isBig: fc.boolean() }),
    // The stride shares no factor with the total, so none comes twice.
    (variant) => check(combination((turn++ * 4177) % total), variant),
    Math.min(Number(process.env.FUZZ_RUNS ?? 900), total),
  );
});

t.test("tifffile's files", needsPython, async (t) => {
  const at = folderOf(t);
  const { data, ...shape } = pictureOf(5);
  const names = oracle('tiffs', 'write_layouts', { folder: at(), data, ...shape });
  t.ok(names.length > 20);
  for (const name of names) near(t, (await rasterOf(readFileSync(at(name)))).data, data, 0, name);
});

const grey = repaint(pictureOf(1), ([value]) => value / 255, Float32Array);

t.test('few bits, and white as zero', async (t) => {
  for (const [type, most] of [
    ['uint1', 1],
    ['uint4', 15],
    ['uint8', 255],
    ['uint16', 65535],
  ]) {
    const levels = repaint(grey, ([value]) => Math.round(value * most));
    const wanted = levels.data.map((level) => level / most);
    near(t, await greyOf(tiff(levels, { type })), wanted, 1e-6, type);
    const inverted = repaint(levels, ([level]) => most - level);
    near(t, await greyOf(tiff(inverted, { type, tags: { 262: 0 } })), wanted, 1e-6, 'inverted');
  }
});

t.test('alpha is what the file calls alpha', async (t) => {
  const colour = pictureOf(3);
  const opacity = (x) => [0, 1, 0.4][x % 3];
  const wanted = repaint(lumaOf(colour), ([value], x) => 1 - (1 - value) * opacity(x));
  const stored = (white, isPremultiplied, before = []) =>
    repaint(
      colour,
      (pixel, x) => [
        ...pixel.map((value) => ((isPremultiplied ? opacity(x) : 1) * value * white) / 255),
        ...before,
        white * opacity(x),
      ],
      Float32Array,
    );
  for (const [name, file] of Object.entries({
    '12 bits': tiff(stored(4095), { type: 'uint16', isRgb: true, extras: [2] }),
    premultiplied: tiff(stored(65535, true), { type: 'uint16', isRgb: true, extras: [1] }),
    'after infrared': tiff(stored(1, false, [0.5]), { isRgb: true, extras: [0, 2] }),
  })) {
    near(t, await greyOf(file), wanted, 1e-3, name);
  }
});

t.test('orientation', async (t) => {
  const picture = pictureOf(3);
  for (let orientation = 1; orientation <= 8; orientation++) {
    const file = tiff(picture, { tile: 16, tags: { 274: orientation } });
    const wanted = await sharp(file).autoOrient().raw().toBuffer();
    near(t, (await rasterOf(file)).data, wanted, 0, `${orientation}, as libvips turns it`);
  }
});

t.test('missing pixels', async (t) => {
  const model = await smallModel(SETTINGS);
  const whole = lumaOf(scene(1));
  const wanted = await model.encode(whole);
  const holed = (marker, white, isHole = (x, y) => x < 5 && y < 5) =>
    repaint(whole, ([value], x, y) => (isHole(x, y) ? marker : white * value), Float64Array);
  for (const [type, marker, white, text] of [
    ['float32', Number.NaN, 1],
    ['float32', Number.NEGATIVE_INFINITY, 1],
    ['float32', -3.4028234e38, 1],
    ['float32', -9999.9, 1, '-9999.9'],
    ['float64', -Number.MAX_VALUE, 255, '-1.7976931348623157e+308'],
    ['int16', -32768, 4095, '-32768'],
    ['uint16', 65535, 1023, '65535'],
    ['uint32', 2 ** 32 - 1, 4095, '4294967295'],
  ]) {
    const file = tiff(holed(marker, white), { type, tags: text && { 42113: text } });
    near(t, cosine(await model.encode(file), wanted), 1, 2e-3, `${marker} in ${type}`);
  }

  const ramp = draw(64, 48, (x, y) => (x + y > 70 ? Number.NaN : (x + y) / 100));
  const { data, cols } = await greyOf(tiff(ramp));
  const steps = data.map((value, at) => (at % cols > 0 ? Math.abs(value - data[at - 1]) : 0));
  t.ok(Math.max(...steps) < 0.05, 'a large gap adds no edge');
  t.ok(Math.max(...data) <= 0.7001, 'and nothing outside the range');
  const nothing = await model.encode(tiff(draw(32, 32, () => Number.NaN)));
  near(t, nothing, await model.encode(draw(32, 32, () => 0)), 0, 'nothing at all is black');
});

t.test('a large picture is the same whichever decoder reads or reduces it', async (t) => {
  for (const picture of [pictureOf(1), pictureOf(3)]) {
    const large = draw(172, 140, (x, y) => pixelAt(picture, x >> 2, y >> 2), Uint8Array);
    for (const [type, compression, isPlanar] of [
      ['uint4', 'lzw'],
      ['uint8', 'packBits', true],
      ['uint12', 'lzw'],
      ['uint16', 'lzw', true],
      ['int16', 'lzw'],
      ['float16', 'lzw'],
      ['float32', 'lzw', true],
      ['float32', 'zstd'],
    ]) {
      const file = tiff(storedAs(type, large), { type, compression, isPlanar, isBigEndian: true });
      for (const bounds of [
        [320, 240],
        [8, 8],
      ]) {
        const [found, wanted] = [await greyOf(file, { bounds }), await greyOf(large, { bounds })];
        near(t, found, wanted, 0.04, `${large.channels} of ${type} within ${bounds}`);
      }
    }
  }
  const speckled = draw(172, 140, (x, y) => ((7 * x + y) % 9 ? x / 172 : Number.NaN));
  const found = await greyOf(tiff(speckled), { bounds: [10, 10] });
  near(
    t,
    found.data.subarray(0, 10),
    times(10, (x) => (x + 0.5) / 10),
    0.01,
    'with NaN all over',
  );
});

t.test('a large Lab picture is scaled down in RGB', async (t) => {
  const lightness = (x) => 40 + 3 * (x >> 3);
  const lab = draw(400, 300, (x) => [lightness(x), 0, 0], Uint8Array);
  const found = await greyOf(tiff(lab, { tags: { 262: 8 } }), { bounds: [50, 50] });
  const srgb = (x) => 1.055 * ((lightness(8 * x) / 2.55 + 16) / 116) ** (3 / 2.4) - 0.055;
  near(t, found.data.subarray(0, 50), times(50, srgb), 0.01);
});

t.test('what sharp would misread is refused', async (t) => {
  const model = await smallModel(SETTINGS);
  for (const layout of [
    { tags: { 262: 6 } },
    { tags: { 262: 8 }, type: 'float32' },
    { tags: { 262: 5 }, compression: 'zstd' },
    { tags: { 259: 7 }, type: 'uint12' },
    { tags: { 32997: 16 } },
  ]) {
    await refuses(t, model.encode(tiff(pictureOf(3), layout)), 'IMAGE_UNSUPPORTED');
  }
  const jpeg = await sharpOf(scene(1)).tiff({ quality: 95 }).toBuffer();
  const scan = jpeg.indexOf(Buffer.of(0xff, 0xda));
  await refuses(
    t,
    model.encode(jpeg.fill(Buffer.of(0xff, 0xd9), scan + 500, scan + 600)),
    'IMAGE_CORRUPT',
  );
});

t.test('limits', async (t) => {
  const model = await smallModel(SETTINGS);
  const claiming = (tags) => model.encode(tiff(pictureOf(1), { tags }));
  await refuses(t, claiming({ 277: 600 }), 'IMAGE_TOO_LARGE', /600 channels.*512/);
  await refuses(t, claiming({ 256: 9000, 257: 9000, 277: 20 }), 'IMAGE_TOO_LARGE', /20 channels/);
});

const victims = [
  { compression: 'lzw', predictor: 2, rowsPerStrip: 8 },
  { compression: 'deflate', tile: 16, isPlanar: true, isBigEndian: true },
  { compression: 'zstd', type: 'float32', predictor: 3, isBig: true },
  { compression: 'packBits', type: 'uint12' },
].map((layout) => tiff(pictureOf(3), layout));
const model = await smallModel({ ...SETTINGS, maxPixels: 1e6 });

await holds(
  t,
  'a damaged file gives features, or a code that blames the file',
  fc.tuple(
    fc.constantFrom(...victims),
    fc.array(fc.tuple(fc.noBias(fc.oneof(fc.nat(260), fc.nat(9999))), fc.nat(255)), {
      minLength: 1,
      maxLength: 4,
    }),
  ),
  async ([file, edits]) => {
    const damaged = Buffer.from(file);
    for (const [at, byte] of edits) damaged[damaged.length - 1 - (at % damaged.length)] = byte;
    await model.encode(damaged).then(
      (vector) => assert.ok(vector.every(Number.isFinite)),
      ({ code }) => assert.match(code, /^IMAGE_(CORRUPT|UNSUPPORTED|TOO_|MISMATCH)/),
    );
  },
  Number(process.env.FUZZ_RUNS ?? 1000),
);

t.test('a block that has lost its end is damage, whatever the compression', async (t) => {
  for (const compression of ['none', 'lzw', 'deflate', 'packBits', 'zstd']) {
    const file = tiff(pictureOf(3), { compression, tags: { 279: 2000 } });
    await refuses(t, model.encode(file), 'IMAGE_CORRUPT');
  }
});

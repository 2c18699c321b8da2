// Which images `duplicates` groups, and which it puts first.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { duplicates } from 'hyperfeatures';
import sharp from 'sharp';
import t from 'tap';
import { EDITS } from '../../bench/data/edits.ts';
import { pageOf } from '../../bench/data/pages.ts';
import { holds, refuses } from '../support/checks.js';
import { copyOf, named, pasted, picture, plain } from '../support/copies.js';
import { draw } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { Random, times } from '../support/numbers.js';

const find = (images, options) => duplicates(named(images), { cache: false, ...options });
const groupsOf = async (images, options) =>
  (await find(images, options)).groups.map(({ paths }) => paths);
const [a, b, c] = await Promise.all(times(3, picture));

t.test('each edit, as the only copy of its original', async (t) => {
  const images = {};
  for (const [seed, edit] of Object.keys(EDITS).entries()) {
    images[`original ${edit}`] = await picture(100 + seed);
    images[edit] = await copyOf(images[`original ${edit}`], edit, seed);
  }
  const found = await find(images, { threads: 1 });
  const wanted = Object.keys(EDITS).map((edit) => [edit, `original ${edit}`].sort());
  t.strictSame(
    found.groups.map(({ paths }) => paths.toSorted()),
    wanted,
  );
  t.strictSame(await find(images, { threads: 3 }), found, 'the same on any number of threads');

  const editsOf = (name) => found.groups.find(({ paths }) => paths[1] === name)?.images[1].edits;
  t.strictSame(editsOf('shrunk to a third'), ['smaller']);
  t.strictSame(editsOf('cropped to a quarter'), ['cropped']);
  t.strictSame(editsOf('captioned'), ['overlaid']);
  t.strictSame(editsOf('tilted by 15°'), ['inset', 'turned']);
  t.strictSame(editsOf('inset in a photo'), ['inset', 'smaller']);
});

await holds(
  t,
  'any turn, mirroring and scale is found',
  fc.record({
    seed: fc.nat(999),
    angle: fc.nat(359),
    isMirrored: fc.boolean(),
    width: fc.integer({ min: 128, max: 400 }),
  }),
  async ({ seed, angle, isMirrored, width }) => {
    const original = await picture(seed);
    const resized = await sharp(original).resize(width).flop(isMirrored).toBuffer();
    const copy = await sharp(resized).rotate(angle).toBuffer();
    const { groups } = await find({ original, other: await picture(seed + 1), copy });
    assert.deepEqual(
      groups.map(({ paths }) => paths.toSorted()),
      [['copy', 'original']],
    );
    assert.equal(groups[0].images[1].edits.includes('mirrored'), isMirrored);
  },
  12,
);

t.test('the best copy comes first, wherever it is listed', async (t) => {
  const tinted = await sharp(a).toColourspace('srgb').png().toBuffer();
  const best = await sharp(tinted).tint('orange').jpeg({ quality: 95 }).toBuffer();
  const copies = {
    grey: await sharp(best).greyscale().png().toBuffer(),
    enlarged: await sharp(best).resize(512).png().toBuffer(),
  };
  for (const edit of [
    'padded',
    'captioned',
    'quality 40',
    'cropped to half',
    'shrunk to a third',
  ]) {
    copies[edit] = await copyOf(best, edit);
  }
  const order = [
    'best',
    'quality 40',
    'enlarged',
    'shrunk to a third',
    'grey',
    'captioned',
    'cropped to half',
    'padded',
  ];
  t.strictSame(await groupsOf({ ...copies, best }), [order]);
  t.strictSame(await groupsOf({ best, ...copies }), [order]);
});

t.test('groups do not chain', async (t) => {
  const collage = await pasted(await plain(512, 192), [a, 0, 0], [b, 256, 0]);
  const groups = await groupsOf({ collage, a, b });
  t.match(groups, [[/^[ab]$/, 'collage']], 'through a collage');
  t.equal(groups.flat().length, 2);

  // Each overlaps the next by nine tenths, and the two ends share nothing.
  const crops = await Promise.all(
    times(11, (at) =>
      sharp(a)
        .extract({ left: 12 * at, top: 0, width: 120, height: 192 })
        .toBuffer(),
    ),
  );
  const spans = (await groupsOf({ ...crops })).map(
    (paths) => Math.max(...paths) - Math.min(...paths),
  );
  t.ok(spans.length > 0 && Math.max(...spans) <= 2, 'along a pan');
});

t.test('what pictures merely share does not join them', async (t) => {
  const each = async (change) => ({ ...(await Promise.all([a, b].map(change))) });
  const part = (image, width) => sharp(image).resize(width).toBuffer();
  t.strictSame(await groupsOf(await each((image) => copyOf(image, 'captioned'))), [], 'a caption');
  const logo = await part(c, 80);
  t.strictSame(await groupsOf(await each((image) => pasted(image, [logo, 170, 5]))), [], 'a logo');
  const framed = await each(async (image) => pasted(c, [await part(image, 72), 90, 70]));
  t.strictSame(await groupsOf(framed), [], 'a frame');
  const page = (_, seed) =>
    sharp(pageOf({ width: 640, height: 480 }, new Random(seed)))
      .png()
      .toBuffer();
  t.strictSame(await groupsOf(await each(page)), [], 'a layout');

  const skies = [90, 200].map((grey) => plain(256, 192, { r: grey, g: grey, b: grey }));
  const band = await sharp(c)
    .extract({ left: 0, top: 0, width: 256, height: 48 })
    .normalise()
    .toBuffer();
  const banded = await Promise.all(skies.map(async (sky) => pasted(await sky, [band, 0, 144])));
  t.strictSame(await groupsOf({ ...banded }), [], 'all the detail that they have');
});

t.test('plain and tiny images', async (t) => {
  const [white, black] = [await plain(64, 64), await plain(64, 64, 'black')];
  const { groups, counts } = await find({ ...[white, white, black, black, await plain(1, 1)] });
  t.strictSame([groups, counts.blank], [[], 5], 'blank ones are nobody’s copies');

  const waves = (side) =>
    draw(side, side, (x, y) => 0.5 + 0.4 * Math.sin((5 * x * y) / side ** 2 + (3 * x) / side));
  t.strictSame(
    await groupsOf({ small: waves(100), large: waves(200) }).then((all) => all.flat().sort()),
    ['large', 'small'],
    'one with no keypoints',
  );
  const thin = draw(900, 1, (x) => (x % 7) / 7);
  t.strictSame(await groupsOf({ first: thin, second: thin, other: draw(2, 2, (x) => x) }), [
    ['first', 'second'],
  ]);
});

t.test('other channels than colours', async (t) => {
  const greys = await sharp(a).greyscale().raw().toBuffer();
  const data = new Uint16Array(5 * greys.length).map((_, at) => (at % 5 ? 7 : 16 * greys[at / 5]));
  t.match(await groupsOf({ a, b, stack: { data, width: 256, height: 192 } }), [{ length: 2 }]);
});

t.test('many copies of one picture make one group, for a comparison or two each', async (t) => {
  const image = await sharp(a).resize(64).toBuffer();
  let comparisons = 0;
  const onProgress = ({ stage, done }) => {
    if (stage === 'comparing') comparisons = done;
  };
  const groups = await groupsOf({ ...times(150, () => image) }, { onProgress });
  t.strictSame(
    groups.map(({ length }) => length),
    [150],
  );
  t.ok(comparisons <= 300, `${comparisons} comparisons`);
});

t.test('the TypeScript backend, and a model', async (t) => {
  const images = { a, b, copy: await copyOf(a, 'cropped to half'), tiny: draw(4, 4, (x) => x / 4) };
  t.strictSame(await groupsOf(images, { backend: 'typescript' }), [['a', 'copy']]);
  const model = await smallModel();
  t.match(await find(images, { model }), {
    groups: [{ paths: ['a', 'copy'] }],
    counts: { images: 4 },
  });
});

t.test('refusals', async (t) => {
  await refuses(t, duplicates([]), 'NO_IMAGES');
  await refuses(t, find({ bad: Buffer.from('text') }), 'NO_IMAGES', /bad: /);
  await refuses(t, find({ a }, { threshold: 1 }), 'INVALID_OPTION', /no option 'threshold'/);
  await refuses(t, find({ a }, { model: 3 }), 'INVALID_OPTION', /a model, or its path/);
  await refuses(t, find({ a, b }, { signal: AbortSignal.abort() }), 'ABORTED');
});

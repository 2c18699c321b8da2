// Whatever their shapes, soft and JPEG masks are read as they were drawn, and hard ones as they are.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { componentsOf } from '../../dist/datasets/annotations/components.js';
import { seemNumbered } from '../../dist/datasets/annotations/instances.js';
import { readMask } from '../../dist/datasets/annotations/mask.js';
import { surveyMasks } from '../../dist/datasets/annotations/survey.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { Run } from '../../dist/images/run.js';
import { Job } from '../../dist/runtime/job.js';
import { holds } from '../support/checks.js';
import { draw, sharpOf } from '../support/images.js';
import { Random, times } from '../support/numbers.js';

const SIZE = { width: 96, height: 72 };
const run = new Run(Job.start({}), DEFAULT_LIMITS);

async function read(sources) {
  const scheme = await surveyMasks(
    run,
    sources.map((mask) => ({ mask })),
    {},
  );
  return Promise.all(sources.map((source) => readMask(source, SIZE, scheme, DEFAULT_LIMITS)));
}

const labelsOf = (mask) =>
  times(96 * 72, (at) => mask.nameOf(mask.valueAt(at % 96, Math.floor(at / 96))));

/** Three discs side by side. Gives the number of the one at a point, from 1, or 0. */
function discs(seed) {
  const random = new Random(seed);
  const all = times(3, (at) => [16 + 32 * at, 16 + 40 * random.next(), 6 + 7 * random.next()]);
  return (x, y) => 1 + all.findIndex(([cx, cy, radius]) => Math.hypot(x - cx, y - cy) < radius);
}

const BLACK = [0, 0, 0];
const tone = fc.constantFrom(
  [255, 255, 255],
  [128, 128, 128],
  [255, 0, 0],
  [0, 200, 0],
  [0, 0, 255],
);
const damage = fc.oneof(
  fc.integer({ min: 5, max: 20 }).map((tenths) => (image) => image.blur(tenths / 10).png()),
  fc.constantFrom('linear', 'lanczos3').map(
    (kernel) => (image) =>
      image
        .resize(96, 72)
        .affine([1, 0, 0, 1], {
          idx: 0.4,
          idy: 0.3,
          interpolator: kernel === 'linear' ? 'bilinear' : 'bicubic',
        })
        .png(),
  ),
  fc.integer({ min: 50, max: 100 }).map((quality) => (image) => image.jpeg({ quality })),
);

await holds(
  t,
  'one class survives its edges',
  fc.tuple(fc.nat(), tone, damage),
  async ([seed, colour, save]) => {
    const shapes = times(2, (at) => discs(seed + at));
    const pictures = shapes.map((discAt) =>
      draw(96, 72, (x, y) => (discAt(x, y) ? colour : BLACK), Uint8Array),
    );
    const masks = await read(
      await Promise.all(pictures.map((one) => save(sharpOf(one)).toBuffer())),
    );
    for (const [index, mask] of masks.entries()) {
      assert.deepEqual(
        componentsOf(mask, SIZE).map(({ label }) => label),
        ['object', 'object', 'object'],
      );
      const isMeant = (at) => shapes[index](at % 96, Math.floor(at / 96)) > 0;
      const wrong = labelsOf(mask).filter((label, at) => (label !== undefined) !== isMeant(at));
      assert.ok(wrong.length < 80, `${wrong.length} pixels, of outlines about 180 long`);
    }
  },
  30,
);

const PALETTES = [
  [[85], [170], [255]],
  [
    [255, 0, 0],
    [0, 255, 0],
    [0, 0, 255],
  ],
  [
    [128, 0, 0],
    [0, 128, 0],
    [128, 128, 0],
  ],
];
await holds(
  t,
  'so do several, where they touch',
  fc.tuple(fc.nat(), fc.constantFrom(...PALETTES), fc.constantFrom(0.6, 1)),
  async ([seed, tones, sigma]) => {
    const [a, b, c] = new Random(seed).shuffle([...tones]);
    const top = 10 + (seed % 20);
    const shade = (x, y) =>
      y < top || y > 60 || x < 8 || x > 88 ? a.map(() => 0) : x < 35 ? a : x < 45 + y / 3 ? b : c;
    const [mask] = await read([
      await sharpOf(draw(96, 72, shade, Uint8Array))
        .blur(sigma)
        .png()
        .toBuffer(),
    ]);
    const labels = componentsOf(mask, SIZE).map(({ label }) => label);
    assert.deepEqual([labels.length, new Set(labels).size], [3, 3]);
  },
  10,
);

const greys = fc.uniqueArray(fc.integer({ min: 1, max: 255 }), { minLength: 3, maxLength: 3 });
await holds(
  t,
  'hard classes stay, however thin',
  fc.tuple(fc.nat(), greys),
  async ([seed, [disc, outline, line]]) => {
    const discAt = discs(seed);
    const shade = (x, y) => {
      if (y === 70) return line;
      return discAt(x, y) ? disc : discAt(x - 1, y) || discAt(x + 1, y) ? outline : 0;
    };
    const picture = draw(96, 72, shade, Uint8Array);
    const [mask] = await read([picture]);
    assert.deepEqual(
      labelsOf(mask),
      Array.from(picture.data, (value) => (value ? `${value}` : undefined)),
    );
  },
  15,
);

t.test('a faint line among soft masks is one object', async (t) => {
  const discAt = discs(1);
  const soft = (shade) =>
    sharpOf(draw(96, 72, shade, Uint8Array))
      .blur(1)
      .png()
      .toBuffer();
  const [, line] = await read([
    await soft((x, y) => (discAt(x, y) ? 255 : 0)),
    await soft((x, y) => (y === 20 + (x >> 2) ? 255 : 0)),
  ]);
  t.match(componentsOf(line, SIZE), { length: 1, 0: { label: 'object', xmin: 0, xmax: 96 } });
});

t.test('values that seem to number objects', async (t) => {
  const seems = (...masks) => seemNumbered(masks.map((parts) => parts.split(' ')));
  t.ok(seems('1 2 3', '1', '1 2'), 'counted from 1');
  t.ok(seems('1 2 3 4', '5 6 7', '8 9 10'), 'counted through the set');
  t.ok(seems(times(20, (at) => `#0000${at + 10}`).join(' '), '#000010'), 'many colours');
  t.notOk(seems('1 2 3', '1 2 3'), 'the same few parts in every image');
  t.notOk(seems('1 2 3', '3', '2 3'), 'classes, of which an image has any');
  t.notOk(seems('1 1 2 3 3', '1 1'), 'classes in several pieces');
});

// Outlines as pixels, and COCO's run-length encoding.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { labelMapOf } from '../../dist/datasets/annotations/label-map.js';
import { boundsOf } from '../../dist/datasets/annotations/outlines.js';
import { compressCounts, decompressCounts } from '../../dist/formats/coco-rle.js';
import { box } from '../support/annotations.js';
import { holds, refuses } from '../support/checks.js';
import { countDifferent, mapOf, truthOf } from '../support/ground-truth.js';
import { draw } from '../support/images.js';
import { Random, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

const SIZE = { width: 64, height: 48 };

const outlined = (label, outline) => ({ label, ...boundsOf(outline), outline });

/** It may cross itself, and overhang the image. */
const polygonOf = (random) =>
  times(2 * (3 + random.below(5)), (at) => (at % 2 ? 58 : 74) * random.next() - 5);

function distanceToSides(polygon, x, y) {
  const distances = times(polygon.length / 2, (side) => {
    const [x0, y0, x1, y1] = times(4, (at) => polygon[(2 * side + at) % polygon.length]);
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = Math.min(Math.max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 0), 1);
    return Math.hypot(x - x0 - along * dx, y - y0 - along * dy);
  });
  return Math.min(...distances);
}

t.test('agreement with pycocotools', needsPython, async (t) => {
  const random = new Random(1);
  const drawn = times(20, (index) => ({
    polygons: times(1 + (index % 3), () => polygonOf(random)),
  }));
  const counted = times(20, (index) => {
    const cuts = times(3 * index + 1, () => random.below(64 * 48)).sort((a, b) => a - b);
    const ends = [...(index % 2 ? [0] : []), ...cuts, 64 * 48];
    return { counts: ends.map((end, run) => end - (ends[run - 1] ?? 0)) };
  });
  const wanted = oracle('outlines', 'rasterise', { objects: [...drawn, ...counted], ...SIZE });
  const pixelsOf = (outline) => mapOf({ boxes: [outlined('a', outline)] }, ['a'], SIZE);

  let furthest = 0;
  for (const [index, { polygons }] of drawn.entries()) {
    for (const [at, value] of (await pixelsOf(polygons)).entries()) {
      if (value === wanted[index].pixels[at]) continue;
      const [x, y] = [(at % 64) + 0.5, Math.floor(at / 64) + 0.5];
      furthest = Math.max(furthest, Math.min(...polygons.map((one) => distanceToSides(one, x, y))));
    }
  }
  // pycocotools rounds the vertices, and then the sides, to fifths of a pixel.
  t.ok(furthest < 0.4, `pixels that differ lie within ${furthest.toFixed(2)} of a side`);

  const masks = wanted.slice(drawn.length);
  const texts = masks.map(({ text }) => text);
  t.strictSame(
    counted.map(({ counts }) => compressCounts(counts)),
    texts,
  );
  t.strictSame(
    texts.map(decompressCounts),
    counted.map(({ counts }) => counts),
  );
  let differences = 0;
  for (const { text, pixels } of masks) {
    differences += countDifferent(await pixelsOf([{ size: [48, 64], counts: text }]), pixels);
  }
  t.equal(differences, 0, 'run lengths give the same pixels');
});

t.test('compressed counts', async (t) => {
  await holds(t, 'are read back', fc.array(fc.nat(2 ** 31 - 1)), (counts) =>
    assert.deepEqual(decompressCounts(compressCounts(Uint32Array.from(counts))), counts),
  );
  t.equal(decompressCounts('b13]'), undefined, 'cut short');
  t.equal(decompressCounts("b'13'"), undefined, "in Python's quotes");
});

t.test('a label map', (t) =>
  holds(
    t,
    'is the label at the centre of each pixel',
    fc.tuple(fc.nat(), fc.constantFrom(1, 2, 4)),
    async ([seed, shrink]) => {
      const random = new Random(seed);
      const boxes = ['a', 'b', 'void', 'background', 'other'].map((label) => {
        const shape = outlined(label, [[30, 20, ...polygonOf(random)]]);
        return random.below(2) ? shape : { ...shape, outline: undefined };
      });
      const mask = draw(32, 24, () => random.below(3), Uint8Array);
      const truth = await truthOf({ boxes, mask }, SIZE);
      const size = { width: 64 / shrink, height: 48 / shrink };
      const values = { a: 1, b: 2, 1: 3, void: 255 };
      const valueAt = (x, y) => values[truth.labelAt(shrink * (x + 0.5), shrink * (y + 0.5))] ?? 0;
      const wanted = draw(size.width, size.height, valueAt, Uint8Array).data;
      assert.deepEqual(labelMapOf(truth, ['a', 'b', '1'], SIZE, size), wanted);
    },
    20,
  ),
);

t.test('objects', async (t) => {
  const corners = outlined('thin', [
    [0, 0, 10, 0, 0, 10],
    [40, 40, 30, 40, 40, 30],
  ]);
  const hole = outlined('background', [[14, 14, 18, 14, 18, 18, 14, 18]]);
  const sliver = outlined('sliver', [[50, 1.1, 60, 1.1, 60, 1.2]]);
  const truth = await truthOf({ boxes: [box('wide', 0, 0, 20, 20), corners, hole, sliver] }, SIZE);
  t.strictSame(
    [2, 8, 16, 25, 38].map((at) => truth.labelAt(at, at)),
    ['thin', 'wide', 'background', undefined, 'thin'],
    'the one with the fewest pixels wins, whatever its box',
  );
  const objects = truth.objects();
  t.strictSame(
    objects.map(({ label }) => label),
    ['sliver', 'thin', 'wide'],
  );
  const { points, ...rest } = objects[1];
  t.strictSame(rest, box('thin', 0, 0, 40, 40), 'two parts are one object');
  const labels = times(points.length / 2, (at) =>
    truth.labelAt(...points.subarray(2 * at, 2 * at + 2)),
  );
  t.strictSame(new Set(labels), new Set(['thin']), 'whose points lie on it');
});

t.test('outlines that cannot be used', async (t) => {
  for (const [outline, message] of [
    [[[1, 2, 3, 4, 5, Number.NaN]], /not a list of polygons/],
    [[1, 2, 3, 4, 5, 6], /not a list of polygons/],
    [[{ size: [48, 64], counts: '12' }], /not a list of polygons/],
    [[{ size: [64, 48], counts: compressCounts([72, 3000]) }], /drawn on an image of 48x64/],
  ]) {
    const boxes = [{ ...box('a', 0, 0, 9, 9), outline }];
    await refuses(t, truthOf({ boxes }, SIZE), 'INVALID_ANNOTATION', message);
  }
});

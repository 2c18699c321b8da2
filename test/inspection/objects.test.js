// From annotations to objects, to the labels of sites, and from scores to detections.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { componentsOf } from '../../dist/datasets/annotations/components.js';
import { readGroundTruth } from '../../dist/datasets/annotations/ground-truth.js';
import { detect } from '../../dist/scoring/detections.js';
import { matchDetections } from '../../dist/scoring/matching.js';
import { labelSites } from '../../dist/scoring/sites.js';
import { chooseThreshold, costliestImage } from '../../dist/scoring/threshold.js';
import { regionGrid } from '../../dist/tasks/regions/regions.js';
import { box } from '../support/annotations.js';
import { holds } from '../support/checks.js';
import { matrixOf, Random, times } from '../support/numbers.js';

/** Each part's label and box, by flooding. */
function flooded(pixels) {
  const left = new Set(pixels.filter(({ label }) => label));
  const parts = [];
  for (const seed of left) {
    const part = [seed];
    left.delete(seed);
    for (const { x, y, label } of part) {
      for (const other of left) {
        if (other.label !== label || Math.hypot(other.x - x, other.y - y) > 1.5) continue;
        left.delete(other);
        part.push(other);
      }
    }
    const [xs, ys] = ['x', 'y'].map((axis) => part.map((pixel) => pixel[axis]));
    const [xmax, ymax] = [Math.max(...xs) + 1, Math.max(...ys) + 1];
    parts.push(box(seed.label, 2 * Math.min(...xs), 3 * Math.min(...ys), 2 * xmax, 3 * ymax));
  }
  return parts;
}

const side = fc.integer({ min: 1, max: 24 });
await holds(
  t,
  "a mask's parts are those of a flood fill",
  fc.tuple(side, side, fc.nat()),
  (drawn) => {
    const [width, height, seed] = drawn;
    const random = new Random(seed);
    const pixels = times(width * height, (at) => ({
      x: at % width,
      y: Math.floor(at / width),
      label: [undefined, 'a', 'b'][random.below(3)],
    }));
    const valueAt = (x, y) => pixels[y * width + x].label;
    const mask = { width, height, valueAt, nameOf: (label) => label };
    const found = componentsOf(mask, { width: 2 * width, height: 3 * height });
    assert.deepEqual(
      found.map(({ points, ...rest }) => rest),
      flooded(pixels),
    );
    for (const { points, label } of found) {
      for (let at = 0; at < points.length; at += 2) {
        assert.equal(valueAt(Math.floor(points[at] / 2), Math.floor(points[at + 1] / 3)), label);
      }
    }
  },
);

t.test('labels by overlap', async (t) => {
  // A line of squares of side 40, centred at x = 0, 10, ..., 120.
  const frames = matrixOf(times(13, (site) => [10 * site, 50, 40, 0]));
  async function labelled(boxes, byOverlap = true) {
    const truth = await readGroundTruth({ boxes }, { width: 130, height: 100 });
    const { sites, labels } = labelSites(frames, truth, { byOverlap });
    const signOf = (site) => (sites.includes(site) ? (labels[sites.indexOf(site)] ?? '.') : '?');
    return times(13, signOf).join('');
  }
  const small = box('a', 53, 48, 57, 52);
  t.equal(await labelled([small], false), '.............', 'no centre lies in a small target');
  t.equal(await labelled([small]), '....?aa?.....', 'sites that only graze it are left out');
  t.equal(await labelled([{ ...small, label: 'void' }]), '....????.....');
  const next = box('b', 73, 48, 77, 52);
  t.equal(await labelled([small, next]), '....?aabb?...', "a neighbour's rim takes no positive");
});

t.test('by centre, a target between the centres can take the nearest site', async (t) => {
  const frames = matrixOf(times(13, (site) => [10 * site, 50, 40, 0]));
  async function labelled(...boxes) {
    const truth = await readGroundTruth({ boxes }, { width: 130, height: 100 });
    const { labels } = labelSites(frames, truth, { keepsSmall: true });
    return labels.map((label) => label ?? '.').join('');
  }
  const small = box('a', 51, 48, 54, 52);
  t.equal(await labelled(small), '.....a.......');
  t.equal(await labelled(small, box('b', 35, 0, 75, 99)), '....babb.....', 'upon another object');
  t.equal(await labelled(small, box('a', 55, 0, 75, 99)), '......aa.....', 'but not as a scrap');
  t.equal(await labelled(small, box('b', 52, 52, 56, 56)), '.....ab......', 'each takes its own');
});

t.test('detections', async (t) => {
  const picture = ['a.....', '.A...b', '....BB', 'b....a'];
  const SCORES = { '.': [-1, -2], a: [1, -1], A: [4, 0], b: [-1, 2], B: [1, 3] };
  const size = { width: 60, height: 40 };
  const scored = {
    grid: regionGrid(size, { size: 20, stride: 10 }),
    scores: matrixOf([...picture.join('')].map((sign) => SCORES[sign])),
    classes: ['a', 'b'],
    size,
    original: { width: 120, height: 80 },
  };
  const detections = detect(scored, false);
  const flat = (list) => list.map(({ label, score, box }) => [label, score, ...Object.values(box)]);
  t.strictSame(flat(detections), [
    ['a', 4, 20, 20, 40, 40],
    ['b', 3, 80, 20, 120, 60],
    ['b', 2, 0, 60, 20, 80],
    ['a', 1, 100, 60, 120, 80],
  ]);
  t.strictSame(
    detections.map(({ area }) => area),
    [400, 1200, 400, 400],
  );
  t.strictSame(
    flat(detect(scored, true)),
    flat(detections).slice(0, 3),
    'by overlap, labels merge',
  );

  const annotated = [box('a', 30, 30, 50, 50), box('a', 85, 25, 95, 35), box('void', 0, 70, 9, 80)];
  const objects = (...scores) => scores.map((score) => ({ label: 'a', score }));
  const truth = { objects: annotated, size: scored.original, side: 40, byOverlap: false };
  const isExcused = ({ node }) => node === 18;
  t.strictSame(matchDetections(detections, truth, isExcused), {
    objects: objects(4, 0),
    falseAlarms: [3, 1],
  });
  t.strictSame(matchDetections(detections, { ...truth, byOverlap: true }, isExcused), {
    objects: objects(4, 3),
    falseAlarms: [1],
  });
});

t.test('what a box finds', async (t) => {
  function matched(objects, boxes, side = 200) {
    const detections = boxes.map((box, index) => ({ label: 'a', score: 9 - index, box }));
    const truth = { objects, size: { width: side, height: side }, side: 96, byOverlap: true };
    const matches = matchDetections(detections, truth, () => false);
    return [matches.objects.map(({ score }) => score), matches.falseAlarms];
  }
  const square = (min, max) => box('a', min, min, max, max);
  const [everything, pair] = [square(0, 200), [square(10, 30), square(50, 90)]];
  t.strictSame(matched([square(40, 160)], [everything]), [[0], [9]], 'the whole image: nothing');
  t.strictSame(matched([square(10, 190)], [everything]), [[9], []], 'unless the object fills it');
  t.strictSame(matched(pair, [square(0, 400)], 4000), [[0, 0], [9]], 'nor does a loose box');
  t.strictSame(matched(pair, [square(0, 100)]), [[0, 9], []], 'one object of two');
  t.strictSame(
    matched(pair, [square(0, 100), square(60, 70), square(20, 60)]),
    [[7, 9], []],
    'a second piece of an object is no false alarm',
  );
});

const scores = fc.array(fc.integer({ min: 1, max: 50 }), { maxLength: 5 });
const matches = fc.array(fc.record({ found: scores, falseAlarms: scores }), { minLength: 1 });
const rates = fc.constantFrom(0, 0.1, 1, 3);
await holds(t, 'a threshold keeps to its rate', fc.tuple(matches, rates), ([drawn, rate]) => {
  const images = drawn.map(({ found, falseAlarms }) => ({
    objects: found.map((score) => ({ label: 'a', score })),
    falseAlarms,
  }));
  const threshold = chooseThreshold(images, rate);
  const alarms = images.flatMap(({ falseAlarms }) => falseAlarms);
  assert.ok(alarms.filter((score) => score >= threshold).length <= rate * images.length);
  const clear = drawn.flatMap(({ found }) => found).filter((one) => one > Math.max(0, ...alarms));
  assert.ok(
    clear.every((score) => score >= threshold),
    'it gave up an object that beats every false alarm',
  );
});

t.test('an image with unmarked objects is pointed out', async (t) => {
  const images = times(10, (score) => ({ objects: [{ score: 5 + score }], falseAlarms: [1] }));
  t.equal(costliestImage(images, 0), undefined);
  images[3].falseAlarms = [9.5, 9];
  t.strictSame(costliestImage(images, 0), { index: 3, recall: 0.5, without: 1 });
});

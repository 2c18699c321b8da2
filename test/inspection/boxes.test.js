// Fitting boxes to objects.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { typescriptBackend } from '../../dist/backend/typescript/index.js';
import { Context } from '../../dist/runtime/context.js';
import { regionGrid } from '../../dist/tasks/regions/regions.js';
import {
  BoxDescriber,
  FEATURES,
  gradientsOf,
  MIRRORED,
} from '../../dist/tasks/shared/boxes/features.js';
import { suppress } from '../../dist/tasks/shared/boxes/fitting.js';
import { SummedArea } from '../../dist/tasks/shared/boxes/summed-area.js';
import { box, labelAt } from '../support/annotations.js';
import { holds, largestGap, near } from '../support/checks.js';
import { draw } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { matrixOf, Random, times } from '../support/numbers.js';

await holds(t, "a bin's mean is that of the cells under it", fc.nat(), (seed) => {
  const random = new Random(seed);
  const [columns, rows, depth] = times(3, () => 1 + random.below(4));
  const data = Float32Array.from(times(columns * rows * depth, () => random.next()));
  const table = new SummedArea({ data, columns, rows, depth }, { x: 1, y: -1, stepX: 2, stepY: 3 });
  const [xs, ys] = times(2, () => [-3, 2, 7].map((start) => start + 5 * random.next()));
  const found = new Float32Array(4 * depth);
  table.pool(xs, ys, found);
  const shareOf = (edges, bin, start, step) =>
    Math.max(Math.min(edges[bin + 1], start + step) - Math.max(edges[bin], start), 0) /
    (edges[bin + 1] - edges[bin]);
  const wanted = new Array(4 * depth).fill(0);
  for (const [at, value] of data.entries()) {
    const [column, row] = [Math.floor(at / depth) % columns, Math.floor(at / depth / columns)];
    for (let bin = 0; bin < 4; bin++) {
      wanted[bin * depth + (at % depth)] +=
        value * shareOf(xs, bin % 2, 1 + 2 * column, 2) * shareOf(ys, bin >> 1, 3 * row - 1, 3);
    }
  }
  assert.ok(largestGap(found, wanted) < 1e-5);
});

t.test("a mirrored image's features are a permutation", async (t) => {
  const size = { width: 48, height: 32 };
  const random = new Random(0);
  const pixels = times(32, () => times(48, () => random.next()));
  const sites = times(4, () => times(6, () => [3 * random.normal(), 3 * random.normal()]));
  function featuresOf(turn, rectangle) {
    const image = { size, original: size, planes: [matrixOf(pixels.map(turn))] };
    const scene = {
      ...image,
      grid: regionGrid(size, { size: 16, stride: 8 }),
      scores: matrixOf(sites.flatMap(turn)),
      classes: ['a', 'b'],
      gradients: gradientsOf(new Context(typescriptBackend), image),
    };
    const row = new Float32Array(FEATURES);
    new BoxDescriber(scene).describe(1, rectangle, row);
    return row;
  }
  const plain = featuresOf((line) => line, box('b', 3, 5, 30, 26));
  const mirrored = featuresOf((line) => line.toReversed(), box('b', 18, 5, 45, 26));
  near(
    t,
    Array.from(MIRRORED, (at) => plain[at]),
    mirrored,
    1e-3,
  );
});

t.test('the boxes of one object merge, within their class', async (t) => {
  const boxes = [
    { ...box(0, 0, 0, 40, 40), score: 0.75 },
    { ...box(1, 0, 0, 40, 40), score: 0.5 },
    { ...box(0, 32, 0, 72, 40), score: 0.5 },
    { ...box(0, 0, 8, 40, 48), score: 0.25 },
    { ...box(0, 5, 5, 15, 15), score: 0.25 },
  ];
  t.strictSame(suppress(boxes), [{ ...boxes[0], ymin: 2, ymax: 42 }, boxes[1], boxes[2]]);
});

/** Two patches of stripes, which are too small for the regions to outline. */
function patches(seed) {
  const random = new Random(seed);
  const boxes = ['upright', 'level'].map((label, which) => {
    const [width, height] = times(2, () => 18 + random.below(20));
    const [x, y] = [
      48 * ((which + seed) % 2) + random.below(48 - width),
      random.below(72 - height),
    ];
    return box(label, x, y, x + width, y + height);
  });
  function shade(x, y) {
    const label = labelAt(boxes, x, y);
    return 100 + (label ? 70 * Math.sin(label === 'upright' ? x : y) : 0) + 40 * random.next();
  }
  return { image: draw(96, 72, shade, Uint8Array), boxes };
}

t.test('with enough objects, training fits boxes', async (t) => {
  const options = {
    task: 'regions',
    words: [8],
    region: 40,
    regionStride: 20,
    labelBy: 'centre',
    threads: 1,
  };
  const examples = times(64, patches);
  const tests = examples.splice(52);
  const model = await smallModel(options, examples);
  const loaded = await loadModel(model.toBuffer(), { threads: 1 });
  t.equal(loaded.inspect().fitsBoxes, true);
  // Connected components score about 0.2.
  near(t, (await loaded.evaluate(tests)).boxAp50, 1, 0.1, 'box AP');

  const { image } = tests[0];
  const { detections } = await model.predict(image);
  const doubled = draw(192, 144, (x, y) => image.data[(y >> 1) * 96 + (x >> 1)], Uint8Array);
  const lengthsOf = ({ box, area }) => [...Object.values(box), Math.sqrt(area)];
  t.equal(detections.length, 2);
  near(
    t,
    (await loaded.predict(doubled)).detections.map(lengthsOf),
    detections.map((one) => lengthsOf(one).map((length) => 2 * length)),
    0.1,
    "boxes and areas are in the original's pixels",
  );
});

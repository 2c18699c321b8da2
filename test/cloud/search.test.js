// latentSearch against eq. 2 itself: every configuration of every cloud is enumerated.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { densePhog, denseSift, latentSearch } from 'hyperfeatures/kernels';
import t from 'tap';
import { holds, near, refuses } from '../support/checks.js';
import { wholeMatrix } from '../support/clouds.js';
import { scene } from '../support/images.js';
import {
  matrixOf,
  Random,
  randomMatrix,
  rowsOf,
  squaredDistance,
  times,
} from '../support/numbers.js';

const upTo = (max, min = 1) => fc.integer({ min, max });

/** Every way to take one item from each list, in dictionary order. */
const product = (lists) =>
  lists.reduce((ways, list) => ways.flatMap((way) => list.map((item) => [...way, item])), [[]]);

/** For each root and anchor, the first of the nearest configurations. */
function enumerate(descriptors, neighbours, anchors) {
  const nodes = rowsOf(descriptors);
  const blank = times(descriptors.cols, () => 0);
  const fits = nodes.flatMap((own, root) => {
    const lists = neighbours.map((part) => part[root].toSorted((a, b) => a - b));
    const cloud = product(lists.map((list) => (list.length > 0 ? list : [-1])));
    const vectors = cloud.map((chosen) => [...own, ...chosen.flatMap((at) => nodes[at] ?? blank)]);
    return rowsOf(anchors).map((anchor) => {
      const distances = vectors.map((vector) => squaredDistance(vector, anchor));
      const distance = Math.min(...distances);
      return { distance, chosen: cloud[distances.indexOf(distance)] };
    });
  });
  return {
    distances: fits.map(({ distance }) => distance),
    choices: neighbours.map((_, part) => fits.map(({ chosen }) => chosen[part])),
  };
}

const plain = ({ distances, choices }) => ({
  distances: [...distances.data],
  choices: choices.map((chosen) => [...chosen]),
});

/** The partition that one patch is in, seen from another, or undefined if it is no neighbour. */
function partitionOf([x, y, , layer], [otherX, otherY, , otherLayer], reach) {
  const snap = (gap) => (Math.abs(gap) < 1e-3 ? 0 : gap);
  const [dx, dy, shift] = [snap(otherX - x), snap(otherY - y), otherLayer - layer];
  const isNear = snap(reach.x - Math.abs(dx)) > 0 && snap(reach.y - Math.abs(dy)) > 0;
  if (!isNear || Math.abs(shift) > 1) return undefined;
  if (shift !== 0) return 4 * (shift + 1) + Number(dx >= 0) + 2 * Number(dy >= 0);
  const quadrants = [dx < 0 && dy <= 0, dx >= 0 && dy < 0, dx <= 0 && dy > 0, dx > 0 && dy >= 0];
  return quadrants.includes(true) ? 4 + quadrants.indexOf(true) : undefined;
}

/** The graph of the paper, from the patches' positions alone. */
function neighboursOf(frames, { width, height }, architecture, radius) {
  const patches = rowsOf(frames);
  const partitions = patches.map((root) => {
    const pixelsOf = (side) => (radius * side) / Math.round(side * 2 ** (-root[3] / 2));
    const reach = { x: pixelsOf(width), y: pixelsOf(height) };
    return patches.map((other) => partitionOf(root, other, reach));
  });
  return architecture.map((part) =>
    partitions.map((own) => [...own.keys()].filter((node) => part.includes(own[node]))),
  );
}

const graphs = fc.record({
  nodes: upTo(8),
  cols: upTo(4),
  parts: upTo(3, 0),
  anchors: upTo(20),
  offset: fc.constantFrom(0, 300),
  seed: fc.nat(),
});

const pyramids = fc.record({
  width: upTo(22, 8),
  height: upTo(18, 8),
  stride: upTo(5, 3),
  radius: fc.constantFrom(1, 3, 4, 5.5, 8, 100),
  shape: fc.oneof(
    fc.record({ partitions: fc.uniqueArray(upTo(11, 0), { minLength: 1, maxLength: 3 }) }),
    fc.record({ freeParts: upTo(2) }),
  ),
  seed: fc.nat(),
});

for (const backend of ['native', 'typescript']) {
  await holds(t, `a caller's graph on ${backend}`, graphs, async (shape) => {
    const { nodes, cols, parts, offset } = shape;
    const random = new Random(shape.seed);
    const descriptors = wholeMatrix(random, nodes, cols, offset);
    const anchors = wholeMatrix(random, shape.anchors, (parts + 1) * cols, offset);
    const list = () => times(random.below(4), () => random.below(nodes));
    const neighbours = times(parts, () => times(nodes, list));
    const found = await latentSearch({ descriptors, neighbours }, anchors, { backend });
    assert.deepEqual(plain(found), enumerate(descriptors, neighbours, anchors));
  });

  await holds(t, `a pyramid on ${backend}`, pyramids, async (pyramid) => {
    const { width, height, stride, radius, shape } = pyramid;
    const random = new Random(pyramid.seed);
    const patches = await densePhog(scene(1, width, height), { patchSize: 6, stride });
    const descriptors = wholeMatrix(random, patches.descriptors.rows, 2);
    const architecture =
      shape.partitions?.map((one) => [one]) ?? times(shape.freeParts, () => times(12, Number));
    const anchors = wholeMatrix(random, 2, 2 * (architecture.length + 1));
    const options = { ...shape, radius, backend };
    const found = await latentSearch({ ...patches, descriptors }, anchors, options);
    const neighbours = neighboursOf(patches.frames, pyramid, architecture, radius);
    assert.deepEqual(plain(found), enumerate(descriptors, neighbours, anchors));
  });
}

t.test('Arc1 to Arc4 are their partitions, on either descriptor', async (t) => {
  const picture = scene(2, 64, 48);
  const [details, context] = [times(4, (at) => at), times(4, (at) => 8 + at)];
  for (const patches of [
    await densePhog(picture),
    await denseSift(picture, { layersPerOctave: 2 }),
  ]) {
    const { descriptors, frames } = patches;
    for (const [index, partitions] of [[], details, context, [...details, ...context]].entries()) {
      const anchors = randomMatrix(new Random(1), 3, (partitions.length + 1) * descriptors.cols);
      const parts = partitions.map((one) => [one]);
      const neighbours = neighboursOf(frames, picture, parts, 20);
      const found = await latentSearch(patches, anchors, { architecture: index + 1, radius: 20 });
      t.strictSame(plain(found), plain(await latentSearch({ descriptors, neighbours }, anchors)));
    }
  }
});

t.test('small distances keep their digits, far from the origin', async (t) => {
  const random = new Random(3);
  const descriptors = randomMatrix(random, 9, 20, { offset: 1e4 });
  const anchors = randomMatrix(random, 5, 40, { offset: 1e4 });
  const neighbours = [times(9, () => times(9, Number))];
  const found = await latentSearch({ descriptors, neighbours }, anchors);
  const wanted = enumerate(descriptors, neighbours, anchors);
  near(t, found.distances, wanted.distances, 1e-5);
  t.strictSame(plain(found).choices, wanted.choices);
});

t.test('a search in several tasks equals the searches for its anchors', async (t) => {
  const patches = await densePhog(scene(4, 320, 240));
  const anchors = randomMatrix(new Random(4), 700, 5 * 168);
  const whole = await latentSearch(patches, anchors, { architecture: 3, threads: 2 });
  for (const anchor of [0, 699]) {
    const one = matrixOf([
      anchors.data.subarray(anchor * anchors.cols, (anchor + 1) * anchors.cols),
    ]);
    const column = (values) => [...values.filter((_, at) => at % 700 === anchor)];
    const found = { distances: column(whole.distances.data), choices: whole.choices.map(column) };
    t.strictSame(found, plain(await latentSearch(patches, one, { architecture: 3 })));
  }
  const bare = await latentSearch(patches, anchors, { architecture: 3, choices: false });
  t.strictSame(bare.choices, []);
  t.ok(bare.distances.data.every((distance, at) => distance === whole.distances.data[at]));
});

t.test('bad arguments', async (t) => {
  const descriptors = matrixOf([[1], [2]]);
  const anchors = matrixOf([[1, 2]]);
  const search = (neighbours, given = anchors) => latentSearch({ descriptors, neighbours }, given);
  await refuses(t, search([[[1], [2]]]), 'INVALID_DATA', /neighbour of node 1/);
  await refuses(t, search([[[1]]]), 'INVALID_DATA', /2 lists/);
  await refuses(t, search([[[1], 0]]), 'INVALID_DATA', /node 1/);
  await refuses(t, search([]), 'INVALID_DATA', /anchors.cols/);
  await refuses(t, search(undefined), 'INVALID_DATA', /densePhog/);
  await refuses(t, search([[[], []]], matrixOf([[1, Number.NaN]])), 'INVALID_DATA', /Row 0/);
  const none = await search([[[], []]], { data: new Float32Array(0), rows: 0, cols: 2 });
  t.match(none.distances, { rows: 2, cols: 0 }, 'no anchors give no columns');
});

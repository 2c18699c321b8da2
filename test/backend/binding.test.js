// The binding refuses what would make the core touch memory that is not its own.

import assert from 'node:assert/strict';
import t from 'tap';
import { codebookOf, sparseOutput, targets, unwritten } from '../support/backends.js';
import { holds } from '../support/checks.js';
import { matrixOf, Random, sparseOf } from '../support/numbers.js';
import { CASES, intercepted, mapArrays, shapesOf } from './cases.js';

const [native] = targets;

function detached(array) {
  const copy = array.slice();
  structuredClone(copy, { transfer: [copy.buffer] });
  return copy;
}

const SPOILERS = {
  'one element short': (array) => array.subarray(1),
  'of another type': (array) => new Int8Array(array.length),
  'a plain array': (array) => [...array],
  detached,
  null: () => null,
};

/** Before each call, makes it again with each of its arrays spoiled in each way. */
const spoiling = intercepted(native, (kernel, args, name) => {
  mapArrays(args, (array, path) => {
    if (array.length === 0) return;
    for (const [how, spoil] of Object.entries(SPOILERS)) {
      const spoiled = mapArrays(args, (other, at) => (at === path ? spoil(other) : other));
      assert.throws(() => kernel(...spoiled), Error, `${name} took argument ${path}, ${how}`);
    }
  });
  assert.throws(() => kernel(), Error, `${name} took no arguments`);
  return kernel(...args);
});

for (const [name, kernel] of Object.entries(CASES)) {
  const run = (shape) => kernel.run(spoiling, shape, new Random(shape.seed));
  await holds(t, `${name} checks every array`, shapesOf(kernel), run, 8);
}

const dense = matrixOf([
  [1, 0],
  [2, 3],
]);
const sparse = sparseOf(dense);

t.test('sizes', async (t) => {
  for (const rows of [-1, 0.5, Number.NaN, 2 ** 31, 2 ** 32 + 2]) {
    t.throws(() => native.shrink({ ...dense, rows }, unwritten(1, 1)), /a count/, `${rows} rows`);
  }
  const wrapping = { ...dense, rows: 2 ** 16, cols: 2 ** 16 };
  t.throws(() => native.shrink(wrapping, unwritten(1, 1)), /as long as its shape/);
  t.throws(() => native.shrink(dense, unwritten(3, 1)), /no larger than its source/);
  const five = { data: new Uint8Array(5), channels: 5 };
  t.throws(() => native.mixChannels(five, { white: 1, opaque: 1 }, unwritten(1, 1)), /channels/);
});

t.test('patches outside the layer', async (t) => {
  const grid = { left: 0, top: 0, stride: 1, columns: 1, rows: 1 };
  const options = { cellSize: 4, epsilon: 0, root: false };
  const out = new Float32Array(256);
  for (const change of [{ left: 1 }, { top: 1 }, { columns: 2 }, { rows: 2 }]) {
    const call = () => native.sift(unwritten(16, 16), { ...grid, ...change }, options, out);
    t.throws(call, /inside the layer/, JSON.stringify(change));
  }
});

t.test('sparse rows that point elsewhere', async (t) => {
  const measure = (change) => () =>
    native.squaredDistances(dense, { ...sparse, ...change }, new Float32Array(4));
  t.doesNotThrow(measure({}));
  t.throws(measure({ indices: Int32Array.of(0, 0, 2) }), /columns in range/);
  t.throws(measure({ indices: Int32Array.of(-1, 0, 1) }), /columns in range/);
  t.throws(measure({ offsets: Int32Array.of(0, 2, 1) }), /rising offsets/);
  t.throws(measure({ offsets: Int32Array.of(-1, 1, 3) }), /rising offsets/);
  t.throws(measure({ offsets: Int32Array.of(0, 0, 3) }), /rising offsets/, 'an overfull row');
});

t.test('scans that point elsewhere', async (t) => {
  const codes = { data: new Int32Array(4), rows: 2, cols: 2 };
  const triple = (...values) => ({ data: Int32Array.from(values), rows: 1, cols: 3 });
  const match = (scan) => () =>
    native.matchCodes(codes, codes, triple(...scan), 0, triple(0, 0, 0));
  t.doesNotThrow(match([1, 0, 2]));
  for (const scan of [
    [2, 0, 2],
    [-1, 0, 2],
    [0, -1, 2],
    [0, 0, 3],
    [0, 2, 1],
  ])
    t.throws(match(scan), /scans in range/);
});

t.test('arguments that disagree with each other', async (t) => {
  const codebook = codebookOf(native, { means: dense }, dense);
  const wide = matrixOf([[1, 2, 3]]);
  t.throws(() => native.nearest(codebook, sparse, new Int32Array(2)), /width and kind/);
  t.throws(() => native.nearest(codebook, wide, new Int32Array(1)), /width and kind/);
  t.throws(() => native.squaredDistances(wide, dense, new Float32Array(2)), /as wide as/);
  const around = { offsets: Int32Array.of(0, 1), runs: Int32Array.of(0, 3), count: 1 };
  t.throws(() => native.pool(sparse, around, 'sum', sparseOutput(1, 2)), /indices in range/);
});

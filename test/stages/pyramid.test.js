// From pixels to the layers of the pyramid.

import t from 'tap';
import { backends, nameOf, unwritten } from '../support/backends.js';
import { near } from '../support/checks.js';
import { matrixOf, Random, randomMatrix, rowsOf, sum, times } from '../support/numbers.js';

/** Repeats every value `count` times, after which each output covers whole values. */
function shrinkLine(values, count) {
  const fine = values.flatMap((value) => Array(count).fill(value));
  const { length } = values;
  return times(count, (at) => sum(fine.slice(at * length, (at + 1) * length)) / length);
}

const turned = (rows) => times(rows[0].length, (col) => rows.map((row) => row[col]));

for (const backend of backends) {
  const shrink = (source, rows, cols) => {
    const out = unwritten(rows, cols);
    backend.shrink(source, out);
    return out;
  };

  t.test(`area averaging on ${nameOf(backend)}`, async (t) => {
    near(t, shrink(matrixOf([[3, 6, 12]]), 1, 2), [4, 10], 1e-6, 'a split pixel counts for both');
    const source = randomMatrix(new Random(1), 37, 53);
    for (const [rows, cols] of [
      [37, 53],
      [29, 42],
      [5, 52],
      [1, 1],
    ]) {
      const narrow = rowsOf(source).map((row) => shrinkLine(row, cols));
      const wanted = turned(turned(narrow).map((column) => shrinkLine(column, rows)));
      near(t, shrink(source, rows, cols), wanted, 1e-5, `to ${cols}x${rows}`);
    }
  });

  t.test(`luma on ${nameOf(backend)}`, async (t) => {
    const colours = [255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255, 9, 9, 9, 0, 0, 0, 0, 51];
    const out = unwritten(1, 5);
    const luma = { total: 1, green: 0.587, blue: 0.114, white: 255, opaque: 255 };
    backend.mixChannels({ data: Uint8Array.from(colours), channels: 4 }, luma, out);
    near(t, out, [0.299, 0.587, 0.114, 1, 0.8], 1e-6, 'red, green, blue, clear, faint black');
  });
}

// Seeded matrices, and plain arithmetic to judge results by.

import { Random } from '../../dist/base/random.js';

export { Random };

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const dot = (a, b) => sum(Array.from(a, (value, index) => value * b[index]));

export const norm = (values) => Math.sqrt(dot(values, values));

export const cosine = (a, b) => dot(a, b) / (norm(a) * norm(b));

export const squaredDistance = (a, b) =>
  sum(Array.from(a, (value, index) => (value - b[index]) ** 2));

export function correlation(a, b) {
  const centred = (values) => {
    const mean = sum(values) / values.length;
    return Array.from(values, (value) => value - mean);
  };
  return cosine(centred(a), centred(b));
}

export const uniform = (random, length, low = 0, high = 1) =>
  Float32Array.from({ length }, () => low + (high - low) * random.next());

/** A Matrix from an array of rows. */
export const matrixOf = (rows) => ({
  data: Float32Array.from(rows.flatMap((row) => [...row])),
  rows: rows.length,
  cols: rows[0].length,
});

/** The rows of a dense or a sparse matrix, as plain arrays. */
export function rowsOf({ data, rows, cols, offsets, indices }) {
  return times(rows, (row) => {
    if (!offsets) return [...data.subarray(row * cols, (row + 1) * cols)];
    const values = times(cols, () => 0);
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) {
      values[indices[entry]] += data[entry];
    }
    return values;
  });
}

/** The same matrix in compressed sparse rows. */
export function sparseOf(matrix) {
  const [data, indices, offsets] = [[], [], [0]];
  for (const row of rowsOf(matrix)) {
    for (const [col, value] of row.entries()) {
      if (value === 0) continue;
      data.push(value);
      indices.push(col);
    }
    offsets.push(data.length);
  }
  return {
    ...matrix,
    data: Float32Array.from(data),
    indices: Int32Array.from(indices),
    offsets: Int32Array.from(offsets),
  };
}

/** Uniform from `offset` to `offset + 1`. A sparse matrix keeps about a quarter of its entries. */
export function randomMatrix(random, rows, cols, { offset = 0, sparse = false } = {}) {
  const data = uniform(random, rows * cols, offset, offset + 1);
  if (!sparse) return { data, rows, cols };
  return sparseOf({ data: data.map((value) => (random.below(4) === 0 ? value : 0)), rows, cols });
}

/** Row i is Gaussian around centre i mod k. The centres lie in a cube whose side is 10. */
export function clusters({ rows, cols, k, deviation = 1, offset = 0, seed = 1 }) {
  const random = new Random(seed);
  const centres = times(k, () => [...uniform(random, cols, offset, offset + 10)]);
  const around = (centre) => centre.map((value) => value + deviation * random.normal());
  return { matrix: matrixOf(times(rows, (row) => around(centres[row % k]))), centres };
}

export const firstRows = ({ data, cols }, rows) => ({
  data: data.slice(0, rows * cols),
  rows,
  cols,
});

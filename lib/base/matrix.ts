/** A dense, row-major matrix. An image plane has `height` rows and `width` columns. */
export interface Matrix {
  data: Float32Array;
  rows: number;
  cols: number;
}

/** Compressed sparse rows: row i has the entries from offsets[i] up to offsets[i + 1]. */
export interface SparseMatrix extends Matrix {
  offsets: Int32Array;
  /** The column of each entry. */
  indices: Int32Array;
}

export type Rows = Matrix | SparseMatrix;

export const isSparse = (rows: Rows): rows is SparseMatrix => 'offsets' in rows;

export const zeros = (rows: number, cols: number): Matrix => ({
  data: new Float32Array(rows * cols),
  rows,
  cols,
});

export const asRow = (data: Float32Array): Matrix => ({ data, rows: 1, cols: data.length });

export const rowOf = ({ data, cols }: Matrix, row: number) =>
  data.subarray(row * cols, (row + 1) * cols);

/** A view of the rows from `begin` up to `end`. */
export function sliceRows<T extends Rows>(source: T, begin: number, end: number): T {
  const rows = Math.min(end, source.rows) - begin;
  if (isSparse(source)) {
    return { ...source, rows, offsets: source.offsets.subarray(begin, begin + rows + 1) };
  }
  const { data, cols } = source;
  return { ...source, rows, data: data.subarray(begin * cols, (begin + rows) * cols) };
}

/** Views of consecutive blocks of `size` rows. */
export function blocksOf<T extends Rows>(source: T, size: number): T[] {
  return Array.from({ length: Math.ceil(source.rows / size) }, (_, block) =>
    sliceRows(source, block * size, (block + 1) * size),
  );
}

/** A copy of the chosen rows. */
export function takeRows<T extends Rows>(source: T, chosen: ArrayLike<number>): T {
  if (!isSparse(source)) {
    const taken = zeros(chosen.length, source.cols);
    for (let row = 0; row < taken.rows; row++) {
      taken.data.set(rowOf(source, chosen[row]), row * source.cols);
    }
    return taken as T;
  }
  const offsets = new Int32Array(chosen.length + 1);
  for (let row = 0; row < chosen.length; row++) {
    offsets[row + 1] = offsets[row] + source.offsets[chosen[row] + 1] - source.offsets[chosen[row]];
  }
  const data = new Float32Array(offsets[chosen.length]);
  const indices = new Int32Array(data.length);
  for (let row = 0; row < chosen.length; row++) {
    let from = source.offsets[chosen[row]];
    for (let to = offsets[row]; to < offsets[row + 1]; to++, from++) {
      data[to] = source.data[from];
      indices[to] = source.indices[from];
    }
  }
  return { data, indices, offsets, rows: chosen.length, cols: source.cols } as Rows as T;
}

export const copyMatrix = (matrix: Matrix): Matrix => ({ ...matrix, data: matrix.data.slice() });

/** Stacks matrices of the same width vertically. */
export function joinRows(parts: Matrix[]): Matrix {
  if (parts.length === 1) return parts[0];
  const joined = zeros(sum(parts.map(({ rows }) => rows)), parts[0].cols);
  let end = 0;
  for (const { data } of parts) {
    joined.data.set(data, end);
    end += data.length;
  }
  return joined;
}

/** A dense copy of sparse rows. Dense rows are returned without a copy. */
export function toDense(source: Rows): Matrix {
  if (!isSparse(source)) return source;
  const dense = zeros(source.rows, source.cols);
  const { offsets, indices, data, cols } = source;
  for (let row = 0; row < source.rows; row++) {
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) {
      dense.data[row * cols + indices[entry]] = data[entry];
    }
  }
  return dense;
}

/** A sparse copy of a dense matrix. */
export function toSparse({ data: dense, rows, cols }: Matrix): SparseMatrix {
  let count = 0;
  for (let at = 0; at < rows * cols; at++) if (dense[at] !== 0) count++;
  const data = new Float32Array(count);
  const indices = new Int32Array(count);
  const offsets = new Int32Array(rows + 1);
  for (let row = 0, end = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) {
      if (dense[row * cols + col] === 0) continue;
      indices[end] = col;
      data[end++] = dense[row * cols + col];
    }
    offsets[row + 1] = end;
  }
  return { data, indices, offsets, rows, cols };
}

export function transpose({ data, rows, cols }: Matrix): Matrix {
  const turned = zeros(cols, rows);
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) turned.data[col * rows + row] = data[row * cols + col];
  }
  return turned;
}

export const squaredLength = (values: Float32Array) =>
  values.reduce((total, value) => total + value * value, 0);

/** Scales each row that is not zero to unit length, in place. */
export function normaliseRows(matrix: Matrix): Matrix {
  for (let row = 0; row < matrix.rows; row++) {
    const values = rowOf(matrix, row);
    const length = Math.sqrt(squaredLength(values)) || 1;
    for (let col = 0; col < matrix.cols; col++) values[col] /= length;
  }
  return matrix;
}

/** Adds each column's sum to `sums`. */
export function addColumnSums(source: Rows, sums: Float32Array | Float64Array): void {
  const { data, rows, cols } = source;
  if (isSparse(source)) {
    const { offsets, indices } = source;
    const end = offsets[rows];
    for (let entry = offsets[0]; entry < end; entry++) sums[indices[entry]] += data[entry];
    return;
  }
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) sums[col] += data[row * cols + col];
  }
}

export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let index = 0, { length } = values; index < length; index++) total += values[index];
  return total;
}

export const mean = (values: ArrayLike<number>) => sum(values) / values.length;

/** The mean of the values that are numbers. Null if none is. */
export function meanOfKnown(values: (number | null | undefined)[]): number | null {
  const known = values.filter((value) => typeof value === 'number');
  return known.length > 0 ? mean(known) : null;
}

/** The index of the first largest value. */
export function argMax(values: ArrayLike<number>): number {
  let best = 0;
  for (let index = 1; index < values.length; index++) {
    if (values[index] > values[best]) best = index;
  }
  return best;
}

/** The nearest-rank quantile, for a `share` from 0 to 1. */
export const quantile = (values: ArrayLike<number>, share: number) =>
  Float64Array.from(values).sort()[Math.round(share * (values.length - 1))];

/** If the bounds cross, `min` wins. */
export const clamp = (value: number, min: number, max: number) =>
  Math.max(min, Math.min(value, max));

/** 0, 1, ..., count - 1. */
export const range = (count: number) => Array.from({ length: count }, (_, index) => index);

/** Squared distances between larger values would overflow float32. */
export const MAX_MAGNITUDE = 1e15;

export const FLOATS_PER_MEGABYTE = 2 ** 18;

/** The mean of some matrices of one shape. */
export function meanMatrix(matrices: Matrix[]): Matrix {
  const average = zeros(matrices[0].rows, matrices[0].cols);
  for (const { data } of matrices) {
    for (let at = 0; at < data.length; at++) average.data[at] += data[at] / matrices.length;
  }
  return average;
}

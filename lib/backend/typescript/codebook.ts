import {
  argMax,
  isSparse,
  type Matrix,
  type Rows,
  rowOf,
  type SparseMatrix,
  sliceRows,
  toDense,
} from '../../base/matrix.js';
import type { Codebook, PosteriorOptions, Words } from '../backend.js';

export function squaredDistance(row: Float32Array, { data, cols }: Matrix, word: number): number {
  let total = 0;
  for (let d = 0, at = word * cols; d < cols; d++, at++) {
    const gap = row[d] - data[at];
    total += gap * gap;
  }
  return total;
}

function score(row: Float32Array, { means, precisions, constants }: Words, word: number): number {
  const constant = constants ? constants[word] : 0;
  if (!precisions) return constant - squaredDistance(row, means, word) / 2;
  const { data, cols } = means;
  let total = 0;
  for (let d = 0, at = word * cols; d < cols; d++, at++) {
    const gap = row[d] - data[at];
    total += precisions[at] * gap * gap;
  }
  return constant - total / 2;
}

/**
 * For sparse rows: each word's score for the zero row, to which a row's entries add corrections.
 * These may nearly cancel it, so the table's second half holds each score's float32 rounding error.
 */
export function tabulate(words: Words, sparse: boolean): Float32Array {
  const zero = new Float32Array(words.means.cols);
  const length = sparse ? words.means.rows : 0;
  const scores = Array.from({ length }, (_, word) => score(zero, words, word));
  return Float32Array.from([
    ...scores,
    ...scores.map((value) => (isUsable(value) ? value - Math.fround(value) : 0)),
  ]);
}

function scoreRow(codebook: Codebook, rows: Rows, row: number, scores: Float64Array): void {
  if (!isSparse(rows)) {
    const values = rowOf(rows, row);
    for (let word = 0; word < scores.length; word++) scores[word] = score(values, codebook, word);
    return;
  }
  const { means, precisions, tables } = codebook;
  for (let word = 0; word < scores.length; word++) {
    scores[word] = tables[word] + tables[scores.length + word];
  }
  for (let entry = rows.offsets[row]; entry < rows.offsets[row + 1]; entry++) {
    const value = rows.data[entry];
    for (let word = 0, at = rows.indices[entry]; word < scores.length; word++, at += means.cols) {
      scores[word] += (precisions ? precisions[at] : 1) * value * (means.data[at] - value / 2);
    }
  }
}

/** Whether float32, in which the addon works, can hold a score. */
const isUsable = (value: number) => Number.isFinite(Math.fround(value));

export function nearest(codebook: Codebook, rows: Rows, out: Int32Array): void {
  const scores = new Float64Array(codebook.means.rows);
  for (let row = 0; row < rows.rows; row++) {
    scoreRow(codebook, rows, row, scores);
    const best = argMax(scores);
    out[row] = isUsable(scores[best]) ? best : -1;
  }
}

export function squaredDistances(centres: Matrix, rows: Rows, out: Float32Array): void {
  for (let row = 0; row < rows.rows; row++) {
    const values = toDense(sliceRows(rows, row, row + 1)).data;
    for (let centre = 0; centre < centres.rows; centre++) {
      out[centre * rows.rows + row] = squaredDistance(values, centres, centre);
    }
  }
}

export function posteriors(
  codebook: Codebook,
  rows: Rows,
  { temperature, cutoff }: PosteriorOptions,
  out: SparseMatrix,
): number {
  const scores = new Float64Array(codebook.means.rows);
  const reach = -temperature * Math.log(cutoff);
  let objective = 0;
  let end = 0;
  out.offsets[0] = 0;
  for (let row = 0; row < rows.rows; row++) {
    scoreRow(codebook, rows, row, scores);
    const best = scores[argMax(scores)];
    if (isUsable(best)) {
      let total = 0;
      for (let word = 0; word < scores.length; word++) {
        if (scores[word] < best - reach) continue;
        out.indices[end] = word;
        out.data[end] = Math.exp((scores[word] - best) / temperature);
        total += out.data[end++];
      }
      for (let entry = out.offsets[row]; entry < end; entry++) out.data[entry] /= total;
      objective += best + temperature * Math.log(total);
    }
    out.offsets[row + 1] = end;
  }
  return objective;
}

import { clamp, type Matrix, rowOf } from '../../base/matrix.js';
import type { ExtremaOptions } from '../backend.js';

export function blur({ data, rows, cols }: Matrix, weights: Matrix, out: Float32Array): void {
  const radius = weights.cols - 1;
  const line = new Float64Array(cols);
  for (let y = 0; y < rows; y++) {
    line.fill(0);
    for (let tap = -radius; tap <= radius; tap++) {
      const [weight, from] = [weights.data[Math.abs(tap)], clamp(y + tap, 0, rows - 1) * cols];
      for (let x = 0; x < cols; x++) line[x] += weight * data[from + x];
    }
    for (let x = 0; x < cols; x++) {
      let total = 0;
      for (let tap = -radius; tap <= radius; tap++) {
        total += weights.data[Math.abs(tap)] * line[clamp(x + tap, 0, cols - 1)];
      }
      out[y * cols + x] = total;
    }
  }
}

export function findExtrema(layers: Matrix, options: ExtremaOptions, out: Int32Array): number {
  const { data, rows, cols: area } = layers;
  const { width, threshold, capacity } = options;
  const difference = (at: number) => Math.fround(data[at + area] - data[at]);
  const around = (step: number, offsets: number[]) =>
    offsets.flatMap((offset) => [offset - step, offset, offset + step]);
  const neighbours = around(1, around(width, around(area, [0]))).filter((offset) => offset !== 0);

  function isExtremum(at: number): boolean {
    const sign = Math.sign(difference(at));
    const size = sign * difference(at);
    if (!(size > Math.fround(threshold))) return false;
    return neighbours.every((offset) => size > sign * difference(at + offset));
  }

  let count = 0;
  for (let layer = 1; layer < rows - 2; layer++) {
    for (let row = layer * area + width; row < (layer + 1) * area - width; row += width) {
      for (let at = row + 1; at < row + width - 1; at++) {
        if (count < capacity && isExtremum(at)) out[count++] = at;
      }
    }
  }
  return count;
}

export function sampleGrids(source: Matrix, grids: Matrix, side: number, out: Matrix): void {
  const { data, rows, cols } = source;
  const pixel = (x: number, y: number) =>
    data[Math.min(y, rows - 1) * cols + Math.min(x, cols - 1)];
  for (let grid = 0, at = 0; grid < grids.rows; grid++) {
    const [firstX, firstY, step] = rowOf(grids, grid);
    for (let row = 0; row < side; row++) {
      const y = clamp(firstY + row * step, 0, rows - 1);
      const top = Math.floor(y);
      for (let column = 0; column < side; column++) {
        const x = clamp(firstX + column * step, 0, cols - 1);
        const left = Math.floor(x);
        const upper = pixel(left, top) * (left + 1 - x) + pixel(left + 1, top) * (x - left);
        const lower = pixel(left, top + 1) * (left + 1 - x) + pixel(left + 1, top + 1) * (x - left);
        out.data[at++] = upper + (y - top) * (lower - upper);
      }
    }
  }
}

import type { CellGrid, Convolution, ConvolutionGradients } from '../backend.js';

/** Calls `visit` for each cell, with the index of each number in its window and of that number's weights. */
function forEachTap(
  { side, weights }: Convolution,
  { columns, rows, depth }: CellGrid,
  visit: (output: number, input: number, weight: number) => void,
): void {
  const reach = side >> 1;
  for (let cell = 0; cell < columns * rows; cell++) {
    for (let tap = 0; tap < side * side; tap++) {
      const x = (cell % columns) + Math.floor(tap / side) - reach;
      const y = Math.floor(cell / columns) + (tap % side) - reach;
      if (x < 0 || y < 0 || x >= columns || y >= rows) continue;
      for (let c = 0; c < depth; c++) {
        visit(cell * weights.cols, (y * columns + x) * depth + c, (tap * depth + c) * weights.cols);
      }
    }
  }
}

export function convolve(layer: Convolution, input: CellGrid, out: Float32Array): void {
  const { data: weights, cols: outputs } = layer.weights;
  const count = input.columns * input.rows * outputs;
  for (let at = 0; at < count; at++) out[at] = layer.bias[at % outputs];
  forEachTap(layer, input, (output, from, weight) => {
    const value = input.data[from];
    for (let o = 0; o < outputs; o++) out[output + o] += value * weights[weight + o];
  });
  if (layer.isRectified) for (let at = 0; at < count; at++) out[at] = Math.max(out[at], 0);
}

export function backpropagate(
  layer: Convolution,
  input: CellGrid,
  output: Float32Array,
  gradient: Float32Array,
  out: ConvolutionGradients,
): void {
  const { data: weights, cols: outputs } = layer.weights;
  const gated = gradient.map((value, at) => (layer.isRectified && output[at] <= 0 ? 0 : value));
  for (const sums of [out.weights, out.bias, out.input]) sums?.fill(0);
  for (let at = 0; at < gated.length; at++) out.bias[at % outputs] += gated[at];
  forEachTap(layer, input, (to, from, weight) => {
    let total = 0;
    for (let o = 0; o < outputs; o++) {
      out.weights[weight + o] += input.data[from] * gated[to + o];
      total += weights[weight + o] * gated[to + o];
    }
    if (out.input) out.input[from] += total;
  });
}

/** Calls `visit` with the index of each number of the grid twice as large, and of the one that covers it. */
function forEachCovered(
  { columns, rows, depth }: CellGrid,
  visit: (fine: number, coarse: number) => void,
): void {
  for (let y = 0, fine = 0; y < 2 * rows; y++) {
    for (let x = 0; x < 2 * columns; x++) {
      for (let c = 0; c < depth; c++) visit(fine++, ((y >> 1) * columns + (x >> 1)) * depth + c);
    }
  }
}

export function halveGrid(fine: Float32Array, scale: number, out: CellGrid): void {
  out.data.fill(0);
  forEachCovered(out, (from, to) => {
    out.data[to] += scale * fine[from];
  });
}

export function addDoubledGrid(
  coarse: CellGrid,
  scale: number,
  fine: Float32Array,
  out: Float32Array,
): void {
  forEachCovered(coarse, (to, from) => {
    out[to] = fine[to] + scale * coarse.data[from];
  });
}

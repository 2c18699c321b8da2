import type { Matrix } from '../../maths/matrix.js';
import type { SampleRange, Samples } from '../backend.js';

export function luma({ data, channels }: Samples, range: SampleRange, out: Matrix): void {
  for (let pixel = 0; pixel < out.rows * out.cols; pixel++) {
    const at = pixel * channels;
    let grey = data[at];
    if (channels >= 3) grey += 0.587 * (data[at + 1] - grey) + 0.114 * (data[at + 2] - grey);
    grey /= range.white;
    const clear = channels % 2 === 0 ? 1 - data[at + channels - 1] / range.opaque : 0;
    out.data[pixel] = grey + clear * (1 - grey);
  }
}

/** The source pixels under each output pixel along one axis, and their shares of it. */
function footprints(sources: number, outputs: number) {
  return Array.from({ length: outputs }, (_, output) => {
    const begin = (output * sources) / outputs;
    const end = ((output + 1) * sources) / outputs;
    const shares: number[] = [];
    for (let pixel = Math.floor(begin); pixel < end; pixel++) {
      shares.push((Math.min(pixel + 1, end) - Math.max(pixel, begin)) / (end - begin));
    }
    return { first: Math.floor(begin), shares };
  });
}

export function shrink(source: Matrix, out: Matrix): void {
  const down = footprints(source.rows, out.rows);
  const across = footprints(source.cols, out.cols);
  const line = new Float64Array(source.cols);
  for (let y = 0; y < out.rows; y++) {
    line.fill(0);
    for (const [tap, share] of down[y].shares.entries()) {
      const start = (down[y].first + tap) * source.cols;
      for (let x = 0; x < source.cols; x++) line[x] += share * source.data[start + x];
    }
    for (let x = 0; x < out.cols; x++) {
      const { first, shares } = across[x];
      let total = 0;
      for (let tap = 0; tap < shares.length; tap++) total += shares[tap] * line[first + tap];
      out.data[y * out.cols + x] = total;
    }
  }
}

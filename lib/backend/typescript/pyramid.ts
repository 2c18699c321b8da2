import type { Matrix } from '../../base/matrix.js';
import type { Mix, Samples } from '../backend.js';

export function mixChannels({ data, channels }: Samples, mix: Mix, out: Matrix): void {
  const { total, green, blue, white, opaque } = mix;
  for (let pixel = 0; pixel < out.rows * out.cols; pixel++) {
    const at = pixel * channels;
    const red = data[at];
    let value = total * red;
    if (channels >= 3) value += green * (data[at + 1] - red) + blue * (data[at + 2] - red);
    value /= white;
    const transparency = channels % 2 === 0 ? 1 - data[at + channels - 1] / opaque : 0;
    out.data[pixel] = value + transparency * (total - value);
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

export function shrink(source: Matrix, out: Matrix, strip = { top: 0, height: out.rows }): void {
  const down = footprints(source.rows, strip.height).slice(strip.top);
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

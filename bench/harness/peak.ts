// The float32 peak of one core: the best rate that any large matrix product reaches on it.

import { nativeBackends } from '../../dist/backend/load.js';
import { zeros } from '../../dist/base/matrix.js';
import type { Python } from './python.ts';
import { type Contender, race, timer } from './race.ts';

export interface Peak {
  /** Floating-point operations a second. */
  rate: number;
  by: string;
}

const BLAS_SIDE = 2048;

/** Our product is made for maps that stay in the cache. */
const AFFINE = { rows: 1536, inputs: 256, outputs: 256 };

function filled(rows: number, cols: number) {
  const matrix = zeros(rows, cols);
  return { ...matrix, data: matrix.data.map((_, index) => Math.sin(index)) };
}

/** Every instruction set is tried, whichever one the cases are held to. */
function ownProducts(): Contender[] {
  const { rows, inputs, outputs } = AFFINE;
  const [source, out] = [filled(rows, inputs), zeros(rows, outputs)];
  const affine = { weights: filled(inputs, outputs), bias: new Float32Array(outputs) };
  return nativeBackends().map((backend) => {
    const packed = backend.packAffine(affine);
    const time = timer(() => backend.applyAffine(packed, source, out));
    return { name: `applyAffine on ${backend.simd}`, role: 'native', share: 1, time };
  });
}

export async function measurePeak(python: Python | undefined, repeats: number): Promise<Peak> {
  const blas = await python?.enter('peak.product', { side: BLAS_SIDE });
  const contenders = [...ownProducts(), ...(blas?.contenders ?? [])];
  const samples = await race(contenders, repeats);
  const peaks = contenders.map(({ name, role }, index) => {
    const products =
      role === 'peer' ? BLAS_SIDE ** 3 : AFFINE.rows * AFFINE.inputs * AFFINE.outputs;
    return { rate: (2000 * products) / Math.min(...samples[index]), by: name };
  });
  return peaks.reduce((best, peak) => (peak.rate > best.rate ? peak : best));
}

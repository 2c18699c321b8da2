import type { Matrix } from '../../base/matrix.js';
import { ORIENTATIONS } from '../backend.js';

/** Each pixel's gradient: its length, and its angle in eighths of a turn. */
export function gradients({ data, rows, cols }: Matrix) {
  const magnitudes = new Float32Array(rows * cols);
  const angles = new Float32Array(rows * cols);
  for (let y = 0; y < rows; y++) {
    const above = Math.max(y - 1, 0) * cols;
    const below = Math.min(y + 1, rows - 1) * cols;
    for (let x = 0; x < cols; x++) {
      const dx = data[y * cols + Math.min(x + 1, cols - 1)] - data[y * cols + Math.max(x - 1, 0)];
      const dy = data[below + x] - data[above + x];
      const angle = (Math.atan2(dy, dx) * 4) / Math.PI;
      magnitudes[y * cols + x] = Math.sqrt(dx * dx + dy * dy) / 2;
      angles[y * cols + x] = angle < 0 ? angle + ORIENTATIONS : angle;
    }
  }
  return { magnitudes, angles };
}

/** Splits a pixel's weighted magnitude between two bins of the histogram that begins at `start`. */
export function vote(
  { magnitudes, angles }: ReturnType<typeof gradients>,
  pixel: number,
  weight: number,
  histogram: number[],
  start: number,
): void {
  const bin = Math.floor(angles[pixel]);
  const upper = angles[pixel] - bin;
  histogram[start + (bin & 7)] += weight * magnitudes[pixel] * (1 - upper);
  histogram[start + ((bin + 1) & 7)] += weight * magnitudes[pixel] * upper;
}

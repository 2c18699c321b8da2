// How an encoder's work on a large image is cut into strips.

import type { Size } from '../images/pixels.js';
import type { StripLayout } from '../images/strips.js';
import type { Encoder, Stream } from './levels.js';

/** About how many patches of the finest layer a strip owns. */
const PATCHES_PER_STRIP = 2 ** 13;

/** The rows of a layer's grid, to either side of a node, that the stream's features depend on. */
function rowsAround({ descriptor, levels }: Stream): number {
  const pooled = levels.at(-1)?.topics ? levels : levels.slice(0, -1);
  let rows = 0;
  let growth = 1;
  for (const {
    neighbourhood: [, height, layers],
  } of pooled) {
    // A node is pooled by those of coarser layers, whose steps are longer.
    growth *= 1.05 * 2 ** (Math.floor(layers / 2) / descriptor.layersPerOctave);
    rows += (growth * height) / 2;
  }
  return Math.ceil(rows);
}

/** `reach` is how far beyond its own rows a strip's windows go, in pixels. */
export function stripLayoutOf({ streams }: Encoder, { width }: Size, reach = 0): StripLayout {
  const rows = Math.max(...streams.map(rowsAround));
  const [{ descriptor, levels }] = streams;
  const { stride } = descriptor;
  const isWhole =
    descriptor.kind === 'own' || levels.some(({ topics }) => topics?.document === 'image');
  // At least two thirds of a strip's work is on its own rows.
  const height = Math.max(
    (PATCHES_PER_STRIP * stride ** 2) / width,
    4 * (reach + (rows + 1) * stride),
  );
  return { reach, rows, height: isWhole ? Number.POSITIVE_INFINITY : height };
}

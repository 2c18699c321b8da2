// How an encoder's work on a large image is cut into strips.

import type { Size } from '../images/pixels.js';
import type { StripLayout } from '../runtime/strips.js';
import { type Descriptor, patchOf } from './descriptors/descriptor.js';
import type { Encoder, Stream } from './levels.js';

/** About how many patches of the finest layer a strip owns. Their descriptors then take some 10 MB. */
const PATCHES_PER_STRIP = 2 ** 13;

/** A layer's size is rounded to whole pixels, so its step may be this much longer than its scale says. */
const ROUNDING_ALLOWANCE = 1.05;

/** An upper bound on the factor by which a grid's step grows over `layers` layers. */
export const stepGrowth = ({ layersPerOctave }: Descriptor, layers: number) =>
  ROUNDING_ALLOWANCE * 2 ** (layers / layersPerOctave);

/** A strip is this many times as high as each margin, so two thirds of its work is on its own rows. */
export const MARGINS_PER_STRIP = 4;

/** The rows of a layer's grid, to either side of a node, that the stream's features depend on. */
function rowsAround({ descriptor, levels }: Stream): number {
  const pooled = levels.at(-1)?.topics ? levels : levels.slice(0, -1);
  let rows = 0;
  let growth = 1;
  for (const {
    neighbourhood: [, height, layers],
  } of pooled) {
    // A node is pooled by those of coarser layers, whose steps are longer.
    growth *= stepGrowth(descriptor, Math.floor(layers / 2));
    rows += (growth * height) / 2;
  }
  // A turned patch reaches up to a quarter of its side further.
  const turning = descriptor.isInvariant ? patchOf(descriptor) / 4 / descriptor.stride : 0;
  return Math.ceil(rows + turning);
}

/** `reach` is how far beyond its own rows a strip's windows go, in pixels. */
export function stripLayoutOf(
  { preparation, streams }: Encoder,
  { width }: Size,
  reach = 0,
): StripLayout {
  const rows = Math.max(...streams.map(rowsAround));
  const [{ descriptor, levels }] = streams;
  const { stride } = descriptor;
  const isWhole =
    preparation.needs === 'maps' || levels.some(({ topics }) => topics?.document === 'image');

  const height = Math.max(
    (PATCHES_PER_STRIP * stride ** 2) / width,
    MARGINS_PER_STRIP * (reach + (rows + 1) * stride),
  );
  return { reach, rows, height: isWhole ? Number.POSITIVE_INFINITY : height };
}

// Regions (section 5 of the hyperfeatures paper): the image is covered with overlapping squares, and
// each is described by the features, of every level and scale, whose support lies inside it.

import { invalid } from '../../base/errors.js';
import { zeros } from '../../base/matrix.js';
import { footprintOf, gridsOf } from '../../features/descriptors/descriptor.js';
import { type Encoder, encodeImage, type Stream, vectorLength } from '../../features/levels.js';
import { evenAxis, type Grid, nodeAt, sliceAxis } from '../../features/nodes.js';
import { trapezoids } from '../../features/stages/pooling.js';
import { SUPPORT_SLACK, spansAround } from '../../features/stages/windows.js';
import { stripLayoutOf } from '../../features/strips.js';
import type { Size } from '../../images/pixels.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import type { StripLayout } from '../../runtime/strips.js';

/** In the working image's pixels. */
interface Regions {
  size: number;
  stride: number;
  /** For each stream, how many levels have features small enough to fit in a region. */
  levels: number[];
}

export interface RegionCoder {
  encoder: Encoder;
  regions: Regions;
}

/** The side of the smallest support that each level's votes have, away from the borders. */
function supportsOf({ descriptor, levels }: Stream, side: number): number[] {
  let grids = gridsOf(descriptor, { width: side, height: side });
  return levels.map(({ neighbourhood, topics }) => {
    const pooled = trapezoids(grids, neighbourhood).grids;
    const [{ x }] = topics?.document === 'neighbourhood' ? pooled : grids;
    grids = pooled;
    return x.to[x.count >> 1] - x.from[x.count >> 1];
  });
}

/**
 * Supports are measured at the centre of a square probe image. This bounds its side, and assumes
 * that no level's support is wider than half of it.
 */
const MAX_PROBE_SIDE = 768;

export function planRegions(
  { streams, preparation }: Encoder,
  size: number,
  stride: number,
): Regions {
  const side = Math.min(2 * size, MAX_PROBE_SIDE) + 4 * preparation.patch;
  const supports = streams.map((stream) => supportsOf(stream, side));
  const levels = supports.map(
    (ofStream) => ofStream.filter((support) => support <= size + SUPPORT_SLACK).length,
  );
  if (levels[0] > 0) return { size, stride, levels };
  throw invalid('region', `at least ${Math.ceil(supports[0][0])}, to hold a feature`, size);
}

/** The encoder without the levels and the layers that regions cannot hold. */
export function regionEncoder({ encoder, regions }: RegionCoder): Encoder {
  const { preparation, streams, mirror } = encoder;
  const cut = streams.map(({ descriptor, levels }, index) => {
    const octaves = Math.log2(regions.size / footprintOf(descriptor));
    // One more layer is kept, because the layers that fit pool from it.
    const layers = Math.min(
      Math.floor(Math.max(octaves, 0) * descriptor.layersPerOctave) + 2,
      descriptor.layers,
    );
    return {
      descriptor: { ...descriptor, layers },
      levels: levels.slice(0, regions.levels[index]),
    };
  });
  return { preparation, streams: cut.filter(({ levels }) => levels.length > 0), mirror };
}

/** Centres every `stride` pixels over the whole image. Regions are clipped at its borders. */
export function regionGrid({ width, height }: Size, { size, stride }: Regions): Grid {
  const [x, y] = [width, height].map((side) => {
    const count = Math.max(1, Math.round(side / stride));
    return evenAxis(count, (side - (count - 1) * stride) / 2, stride, size, side);
  });
  return { layer: 0, first: 0, x, y };
}

/**
 * Bounds the region vectors of one strip to 32 MB of floats, unless a single line of them takes
 * more.
 */
const MAX_NUMBERS = 2 ** 23;

export function regionStripLayout(model: RegionCoder, size: Size): StripLayout {
  const { size: side, stride } = model.regions;
  const encoder = regionEncoder(model);
  const layout = stripLayoutOf(encoder, size, side / 2);
  const lines = Math.ceil((MAX_NUMBERS * stride) / (size.width * vectorLength(encoder)));
  const isWhole = layout.height === Number.POSITIVE_INFINITY;
  return isWhole ? layout : { ...layout, height: Math.min(layout.height, lines * stride) };
}

/**
 * The vectors of the regions centred in the image's strip, as scratch memory, and the first one's
 * index.
 */
export function describeRegions(context: Context, model: RegionCoder, image: WorkingImage) {
  const { size } = model.regions;
  const { x, y } = regionGrid(image.size, model.regions);
  const { top = 0, bottom = y.limit } = image.strip ?? {};
  const [first, end] = [nodeAt(y, top), nodeAt(y, bottom)];
  const encoder = regionEncoder(model);
  const windows = { x: spansAround(x, size), y: spansAround(sliceAxis(y, first, end), size) };
  const scratch = (count: number, cols: number) => context.matrix('regions', count, cols);
  const rows =
    first < end
      ? encodeImage(context, encoder, image, windows, scratch)
      : zeros(0, vectorLength(encoder));
  return { first: first * x.count, rows };
}

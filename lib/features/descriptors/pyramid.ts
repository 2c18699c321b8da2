// The image pyramid, and the grid of square patches on each of its layers.

import QuickLRU from 'quick-lru';
import type { PatchGrid } from '../../backend/backend.js';
import { type Matrix, rowOf, sliceRows } from '../../base/matrix.js';
import type { Size } from '../../images/pixels.js';
import type { WorkingImage } from '../../images/working.js';
import type { Context } from '../../runtime/context.js';
import type { Strip } from '../../runtime/strips.js';
import {
  countNodes,
  evenAxis,
  type Grid,
  type Nodes,
  nodeAt,
  numberNodes,
  sliceAxis,
} from '../nodes.js';

export interface PyramidSettings {
  /** The maximum number of layers. Those too small for a patch are left out. */
  layers: number;
  layersPerOctave: number;
  /** Between patches, in each layer's own pixels. */
  stride: number;
  /** How many of the image's pixels make one of the finest layer's. Default: 1. */
  downsampling?: number;
  /** Whether a turned or mirrored image gives the same descriptors, at the same places in it. */
  isInvariant?: boolean;
}

interface Layer extends Size {
  /** The rows of pixels that are needed. */
  top: number;
  bottom: number;
  /** Their `top` counts from the first of those rows. */
  patches: PatchGrid;
}

interface Pyramid {
  layers: Layer[];
  grids: Grid[];
}

/** Patches along one side, centred so that the leftover pixels fall on both ends. */
function place(
  side: number,
  fullSide: number,
  patch: number,
  { stride, isInvariant }: PyramidSettings,
) {
  const count = Math.floor((side - patch) / stride) + 1;
  const margin = Math.floor(((side - patch) % stride) / 2);
  const scale = fullSide / side;
  const start = (margin + patch / 2) * scale;
  const axis = evenAxis(count, start, stride * scale, patch * scale, fullSide);
  return { margin, axis: { ...axis, isSymmetric: isInvariant } };
}

function layOut(size: Size, patch: number, settings: PyramidSettings): Pyramid {
  const { stride, downsampling = 1 } = settings;
  const layers: Layer[] = [];
  const grids: Omit<Grid, 'first'>[] = [];
  for (let layer = 0; layer < settings.layers; layer++) {
    const scale = 2 ** (-layer / settings.layersPerOctave) / downsampling;
    const sides = [size.width, size.height].map((side) => Math.round(side * scale));
    if (Math.min(...sides) < patch) break;
    // An odd pixel left over would put the patches of a mirror image elsewhere.
    const [width, height] = sides.map((side) =>
      settings.isInvariant ? side - (((side - patch) % stride) % 2) : side,
    );
    const x = place(width, size.width, patch, settings);
    const y = place(height, size.height, patch, settings);
    const counts = { columns: x.axis.count, rows: y.axis.count };
    const patches = { left: x.margin, top: y.margin, stride, ...counts };
    layers.push({ width, height, top: 0, bottom: height, patches });
    grids.push({ layer, x: x.axis, y: y.axis });
  }
  return { layers, grids: numberNodes(grids) };
}

// Most collections have few image sizes. Caching the grids also caches their neighbourhoods.
const known = new QuickLRU<string, Pyramid>({ maxSize: 32 });

/** The neighbourhoods of a larger image take too much memory to keep. */
const MAX_KEPT_NODES = 2 ** 14;

export function pyramidOf(size: Size, patch: number, settings: PyramidSettings): Pyramid {
  const { layers, layersPerOctave, stride, downsampling, isInvariant } = settings;
  const key = [
    size.width,
    size.height,
    patch,
    layers,
    layersPerOctave,
    stride,
    downsampling,
    isInvariant,
  ].join();
  const pyramid = known.get(key) ?? layOut(size, patch, settings);
  if (countNodes(pyramid.grids) <= MAX_KEPT_NODES) known.set(key, pyramid);
  return pyramid;
}

/**
 * The part of each layer that a strip needs. It keeps the whole pyramid's grids, so there are no
 * seams.
 */
function withinStrip({ layers, grids }: Pyramid, patch: number, strip: Strip): Pyramid {
  const cut = layers.map(({ patches, ...layer }, index) => {
    const { y } = grids[index];
    const first = Math.max(nodeAt(y, strip.top - strip.reach) - strip.rows - 1, 0);
    const end = Math.min(nodeAt(y, strip.bottom + strip.reach) + strip.rows + 1, y.count);
    // SIFT's outer cells reach half a cell, an eighth of the patch, beyond it. Gradients need one
    // pixel more.
    const margin = Math.ceil(patch / 8) + 1;
    const start = patches.top + first * patches.stride;
    const top = Math.max(start - margin, 0);
    const bottom = Math.min(
      patches.top + (end - 1) * patches.stride + patch + margin,
      layer.height,
    );
    return {
      layer: {
        ...layer,
        top,
        bottom,
        patches: { ...patches, top: start - top, rows: end - first },
      },
      grid: { ...grids[index], y: sliceAxis(y, first, end) },
    };
  });
  return { layers: cut.map(({ layer }) => layer), grids: numberNodes(cut.map(({ grid }) => grid)) };
}

export type Allocate = (rows: number, cols: number) => Matrix;

/** An image, and how it is to be cut into patches. */
export interface PatchSource {
  image: WorkingImage;
  pyramid: PyramidSettings;
  /** The side of a patch, in a layer's pixels. */
  patch: number;
  /** The planes to read, if the image has them. */
  planes: number[];
  /** The length of a patch's row. */
  length: number;
  allocate: Allocate;
}

/** Describes the patches of every layer. */
export function describePyramid(
  context: Context,
  { image: { size, planes, strip, isMirrored }, pyramid, patch, length, ...source }: PatchSource,
  describeLayer: (planes: Matrix[], patches: PatchGrid, out: Float32Array) => void,
): Nodes<Matrix> {
  const whole = pyramidOf(size, patch, pyramid);
  const { layers, grids } = strip ? withinStrip(whole, patch, strip) : whole;
  const values = source.allocate(countNodes(grids), length);
  const read = source.planes.flatMap((plane) => planes[plane] ?? []);
  for (const [index, { width, height, top, bottom, patches }] of layers.entries()) {
    const scaled = read.map((plane, channel) => {
      const isUnscaled = width === plane.cols && height === plane.rows;
      if (isUnscaled && !isMirrored) return sliceRows(plane, top, bottom);
      const layer = context.matrix(`layer ${channel}`, bottom - top, width);
      context.backend.shrink(plane, layer, { top, height });
      for (let row = 0; isMirrored && row < layer.rows; row++) rowOf(layer, row).reverse();
      return layer;
    });
    describeLayer(scaled, patches, values.data.subarray(grids[index].first * length));
  }
  return { grids, values };
}

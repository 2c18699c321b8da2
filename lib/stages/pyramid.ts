// The image pyramid, and the grid of square patches on each of its layers.

import QuickLRU from 'quick-lru';
import type { PatchGrid } from '../backend/backend.js';
import type { Size } from '../images/pixels.js';
import type { Matrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import { countNodes, evenAxis, type Grid, type Nodes, numberNodes } from './nodes.js';

export interface PyramidSettings {
  /** The most layers. Those too small for a patch are left out. */
  layers: number;
  layersPerOctave: number;
  /** Between patches, in each layer's own pixels. */
  stride: number;
}

interface Layer extends Size {
  patches: PatchGrid;
}

interface Pyramid {
  layers: Layer[];
  grids: Grid[];
}

/** Patches along one side, centred so that the leftover pixels fall on both ends. */
function place(side: number, fullSide: number, patch: number, stride: number) {
  const count = Math.floor((side - patch) / stride) + 1;
  const margin = Math.floor(((side - patch) % stride) / 2);
  const scale = fullSide / side;
  const start = (margin + patch / 2) * scale;
  return { margin, axis: evenAxis(count, start, stride * scale, patch * scale, fullSide) };
}

function layOut(size: Size, patch: number, settings: PyramidSettings): Pyramid {
  const { stride } = settings;
  const layers: Layer[] = [];
  const grids: Omit<Grid, 'first'>[] = [];
  for (let layer = 0; layer < settings.layers; layer++) {
    const scale = 2 ** (-layer / settings.layersPerOctave);
    const width = Math.round(size.width * scale);
    const height = Math.round(size.height * scale);
    if (Math.min(width, height) < patch) break;
    const x = place(width, size.width, patch, stride);
    const y = place(height, size.height, patch, stride);
    const counts = { columns: x.axis.count, rows: y.axis.count };
    layers.push({ width, height, patches: { left: x.margin, top: y.margin, stride, ...counts } });
    grids.push({ layer, x: x.axis, y: y.axis });
  }
  return { layers, grids: numberNodes(grids) };
}

// Most collections have few sizes. Keeping the grids also keeps the neighbourhoods made from them.
const known = new QuickLRU<string, Pyramid>({ maxSize: 16 });

export function pyramidOf(size: Size, patch: number, settings: PyramidSettings): Pyramid {
  const { layers, layersPerOctave, stride } = settings;
  const key = [size.width, size.height, patch, layers, layersPerOctave, stride].join();
  const pyramid = known.get(key) ?? layOut(size, patch, settings);
  known.set(key, pyramid);
  return pyramid;
}

/** A kernel that describes the patches of one layer. */
export interface PatchKernel {
  patch: number;
  length: number;
  describe(layer: Matrix, patches: PatchGrid, out: Float32Array): void;
}

export type Allocate = (rows: number, cols: number) => Matrix;

/** Describes the patches of every layer. */
export function describePyramid(
  context: Context,
  plane: Matrix,
  settings: PyramidSettings,
  { patch, length, describe }: PatchKernel,
  allocate: Allocate,
): Nodes<Matrix> {
  const { layers, grids } = pyramidOf({ width: plane.cols, height: plane.rows }, patch, settings);
  const values = allocate(countNodes(grids), length);
  for (const [index, { width, height, patches }] of layers.entries()) {
    const layer = index === 0 ? plane : context.matrix('layer', height, width);
    if (index > 0) context.backend.shrink(plane, layer);
    describe(layer, patches, values.data.subarray(grids[index].first * length));
  }
  return { grids, values };
}

import { types } from 'node:util';
import type { Matrix } from '../base/matrix.js';
import { parseOptions, runShape } from '../base/options.js';
import { defaultsOf, schemasOf } from '../base/settings.js';
import { type Descriptor, describe, patchOf } from '../features/descriptors/descriptor.js';
import type { PyramidSettings } from '../features/descriptors/pyramid.js';
import { cellSizeSchema, USUAL_CELL_SIZE } from '../features/descriptors/sift.js';
import { framesOf, memoByGrids } from '../features/nodes.js';
import { IMAGE, type ImageSettings, INVARIANCE, PHOG_PYRAMID, SIZE } from '../features/settings.js';
import {
  checkFinite,
  movableCopy,
  type Pixels,
  type Raster,
  rasterOf,
  type Size,
} from '../images/pixels.js';
import { workingImage, workingSize } from '../images/working.js';
import { PRESETS } from '../model/presets.js';
import { Job, type RunOptions } from '../runtime/job.js';
import { defineOperation, move } from '../runtime/operation.js';
import { type IntoOptions, intoShape, resultIn } from './rows.js';

interface PyramidOptions extends RunOptions, IntoOptions {
  /** The maximum number of layers. Those too small for a patch are left out. */
  layers?: number;
  /** Layers for each halving of the image. */
  layersPerOctave?: number;
  /** Between patches, in each layer's own pixels. */
  stride?: number;
}

/** The defaults are the paper's: 10 layers, 3 to an octave, and a patch every 8 pixels. */
export interface SiftOptions extends PyramidOptions {
  /** The side of a cell in pixels. A patch is 4 cells wide. Default: 4. */
  cellSize?: number;
  /** The contrast below which a descriptor fades to zero; 0 gives unit lengths. */
  epsilon?: number;
  /** Root SIFT. Default: false. */
  root?: boolean;
}

/** The defaults are 5 layers, 2 to an octave, and a patch every 10 pixels. */
export interface PhogOptions extends Omit<SiftOptions, 'cellSize'> {
  /** The side of a patch in pixels. Default: 30. */
  patchSize?: number;
}

export interface Descriptors {
  /** A row for each patch: layer by layer from the finest, and row by row within a layer. */
  descriptors: Matrix;
  /** For each patch: the x and y of its centre and its side, in the image's pixels, and its layer. */
  frames: Matrix;
  /** How the patches are laid out, which `latentSearch` needs. */
  layout: Size & PyramidSettings & { patch: number };
}

const describeRaster = defineOperation(
  import.meta.url,
  'describe',
  (
    context,
    { raster, descriptor, into }: { raster: Raster; descriptor: Descriptor } & IntoOptions,
  ): Descriptors => {
    const size = { width: raster.width, height: raster.height };
    const image = workingImage(context, {
      raster: checkFinite(raster),
      original: size,
      working: size,
    });
    const { grids, values } = describe(context, descriptor, image, (rows, cols) => ({
      data: resultIn(into, rows * cols),
      rows,
      cols,
    }));
    const known = memoByGrids(grids, 'frames', () => framesOf(grids));
    const frames = { ...known, data: move(known.data.slice()) };
    const { layers, layersPerOctave, stride } = descriptor;
    if (!into) move(values.data);
    return {
      descriptors: values,
      frames,
      layout: { ...image.size, layers, layersPerOctave, stride, patch: patchOf(descriptor) },
    };
  },
);

/** Roughly the multiply-adds that describing costs for each pixel, at a stride of 8 or more. */
const COST_PER_PIXEL = 600;

async function describePixels(
  pixels: Pixels,
  descriptor: Descriptor,
  { into, ...options }: RunOptions & IntoOptions,
) {
  const given = rasterOf(pixels);
  const unbounded = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY] as const;
  workingSize(given, { bounds: unbounded, patch: patchOf(descriptor) });
  const density = Math.max(1, (8 / descriptor.stride) ** 2);
  const job = Job.start(options).sized(given.width * given.height * COST_PER_PIXEL * density);
  if (job.isInline) return job.run(describeRaster, { raster: given, descriptor, into });

  const raster = { ...given, data: movableCopy(given.data) };
  const isShared = types.isSharedArrayBuffer(into?.buffer);
  const result = await job.run(describeRaster, {
    raster,
    descriptor,
    into: isShared ? into : undefined,
  });
  if (!into || isShared) return result;
  const data = resultIn(into, result.descriptors.data.length);
  data.set(result.descriptors.data);
  return { ...result, descriptors: { ...result.descriptors, data } };
}

const settingsShape = schemasOf(SIZE, IMAGE);

function patchShape(defaults: ImageSettings) {
  return {
    ...runShape,
    ...intoShape,
    layers: settingsShape.layers.default(defaults.layers),
    layersPerOctave: settingsShape.layersPerOctave.default(defaults.layersPerOctave),
    stride: settingsShape.stride.default(defaults.stride),
    epsilon: settingsShape.epsilon.default(defaults.epsilon),
    root: settingsShape.rootSift.default(false),
  };
}

const paper = { ...defaultsOf(SIZE, INVARIANCE, IMAGE), epsilon: PRESETS.paper.epsilon };
const siftShape = {
  ...patchShape(paper),
  cellSize: cellSizeSchema.default(USUAL_CELL_SIZE),
};
const phogShape = {
  ...patchShape({ ...paper, ...PHOG_PYRAMID }),
  patchSize: settingsShape.patchSize.default(paper.patchSize),
};

/**
 * Upright SIFT on a grid, over the whole pyramid of an image at its own size.
 *
 * @example
 * const { descriptors } = await denseSift({ data, width: 320, height: 240 });
 */
export async function denseSift(pixels: Pixels, options?: SiftOptions): Promise<Descriptors> {
  const { threads, backend, signal, into, ...sift } = parseOptions(siftShape, options);
  return describePixels(pixels, { kind: 'sift', ...sift }, { threads, backend, signal, into });
}

/**
 * PHOG on a grid, over the whole pyramid of an image at its own size: 168 numbers a patch.
 *
 * @example
 * const { descriptors } = await densePhog({ data, width: 320, height: 240 });
 */
export async function densePhog(pixels: Pixels, options?: PhogOptions): Promise<Descriptors> {
  const { threads, backend, signal, into, ...phog } = parseOptions(phogShape, options);
  return describePixels(pixels, { kind: 'phog', ...phog }, { threads, backend, signal, into });
}
